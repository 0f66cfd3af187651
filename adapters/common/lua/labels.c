#include "labels.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_LABEL = 140 };

static const struct {
    const char *callee, *before, *after;
} labellers[] = {
    /* busted */
    {"describe", "describe \"", "\""},
    {"context", "context \"", "\""},
    {"insulate", "insulate \"", "\""},
    {"expose", "expose \"", "\""},
    {"it", "it \"", "\""},
    {"spec", "spec \"", "\""},
    {"test", "test \"", "\""},
    /* HAProxy, as its configuration spells them */
    {"core.register_action", "lua.", ""},
    {"core.register_converters", "lua.", ""},
    {"core.register_fetches", "lua.", ""},
    {"core.register_service", "lua.", ""},
    /* Neovim */
    {"vim.api.nvim_create_user_command", ":", ""},
};

/* The length of the quotes or long brackets at each end of a string, or 0 for another token. */
static size_t delimiter_length(vml_token token) {
    size_t size = (size_t)(token.end - token.start), length = 1;
    if (token.kind != VML_TOKEN_OTHER || !size || !strchr("\"'[", *token.start))
        return 0;
    while (*token.start == '[' && length < size && token.start[length++] == '=')
        continue;
    return size > 2 * length ? length : 0;
}

char *vml_label_argument(const char *callee, size_t length, vml_token first) {
    size_t delimiter = delimiter_length(first);
    for (size_t i = 0; delimiter && i < sizeof labellers / sizeof *labellers; i++) {
        if (strlen(labellers[i].callee) != length ||
            memcmp(labellers[i].callee, callee, length) != 0)
            continue;
        const char *text = first.start + delimiter;
        size_t whole = (size_t)(first.end - text) - delimiter;
        size_t shown = whole < LONGEST_LABEL ? whole : LONGEST_LABEL;
        while (shown && shown < whole && (text[shown] & 0xc0) == 0x80) /* Inside a character. */
            shown--;
        char *label = NULL;
        return asprintf(&label, "%s%.*s%s%s", labellers[i].before, (int)shown, text,
                        shown < whole ? "..." : "", labellers[i].after) < 0
                   ? NULL
                   : label;
    }
    return NULL;
}
