#include "outline.h"

#include "../arrays.h"
#include "labels.h"
#include "lexer.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Lua's parser stops at 200 levels. */
enum { MAX_NESTING = 256, MAX_NAME = 200 };

/* A variable as the source spells it, such as `handlers["open"].before`. */
typedef struct target {
    const char *start, *end;
    bool in_list; /* It follows a comma, so the next value may be another variable's. */
} target;

typedef struct level {
    int opener;        /* A bracket, or VML_TOKEN_WORD for a block. */
    size_t definition; /* The function that this block is the body of, or SIZE_MAX. */
    target outside;
    vml_token first; /* The first token inside. */
} level;

typedef struct reader {
    vml_lexer lexer;
    vml_token previous;
    target target;
    level levels[MAX_NESTING];
    size_t depth;
    vml_outline outline;
    size_t capacity;
    size_t closed_count;
} reader;

static bool is(vml_token token, const char *word) {
    size_t length = (size_t)(token.end - token.start);
    return token.kind == VML_TOKEN_WORD && *token.start == *word && length == strlen(word) &&
           memcmp(token.start, word, length) == 0;
}

static char *spell(target name) {
    size_t length = (size_t)(name.end - name.start);
    if (length > 4 && name.start[0] == '[' && (name.start[1] == '"' || name.start[1] == '\''))
        return strndup(name.start + 2, length - 4 < MAX_NAME ? length - 4 : MAX_NAME);
    char text[MAX_NAME];
    size_t used = 0;
    vml_lexer lexer = {name.start, name.end, 1};
    for (vml_token token; (token = vml_lexer_next(&lexer)).kind != VML_TOKEN_END;)
        for (const char *at = token.start; at < token.end && used < sizeof text; at++)
            text[used++] = *at;
    return used ? strndup(text, used) : NULL;
}

static void open_level(reader *r, int opener, size_t definition) {
    if (r->depth < MAX_NESTING)
        r->levels[r->depth++] = (level){opener, definition, r->target, {0}};
}

static void close_level(reader *r, vml_token closer) {
    if (!r->depth)
        return;
    const level *closed = &r->levels[--r->depth];
    if (closed->definition != SIZE_MAX) {
        r->outline.definitions[closed->definition].last_line = closer.line;
        r->outline.definitions[closed->definition].closing = ++r->closed_count;
    }
    r->target = closed->outside;
    r->target.end = closer.end;
    if (closer.kind != ']')
        r->target.start = NULL;
}

static bool add_definition(reader *r, vml_definition definition, target name) {
    vml_outline *outline = &r->outline;
    if (!GROW(outline->definitions, r->capacity, outline->count + 1))
        return false;
    const level *call = r->depth && r->previous.kind == ',' ? &r->levels[r->depth - 1] : NULL;
    if (name.start)
        definition.name = spell(name);
    else if (call && call->opener == '(' && call->outside.start)
        definition.name = vml_label_argument(
            call->outside.start, (size_t)(call->outside.end - call->outside.start), call->first);
    open_level(r, VML_TOKEN_WORD, outline->count);
    outline->definitions[outline->count++] = definition;
    return true;
}

/* Reads from after the keyword to the end of the parameters. */
static bool read_function(reader *r, vml_token keyword) {
    vml_definition definition = {0};
    target name = {0};
    vml_token token;
    while ((token = vml_lexer_next(&r->lexer)).kind != '(' && token.kind != VML_TOKEN_END) {
        name.start = name.start ? name.start : token.start;
        name.end = token.end;
        definition.parameters += token.kind == ':';
    }
    /* The parser dates a plain `function name` from its keyword, and others from the bracket. */
    bool declared = is(r->previous, "local") || is(r->previous, "global");
    definition.line = name.start && !declared ? keyword.line : token.line;
    while ((token = vml_lexer_next(&r->lexer)).kind != ')' && token.kind != VML_TOKEN_END)
        definition.parameters += token.kind == VML_TOKEN_WORD;

    bool in_table = r->depth && r->levels[r->depth - 1].opener == '{';
    if (!name.start && r->previous.kind == '=' && (in_table || !r->target.in_list))
        name = r->target;
    return add_definition(r, definition, name);
}

static void read_word(reader *r, vml_token word) {
    if (is(word, "end")) {
        close_level(r, word);
    } else if (is(word, "do") || is(word, "if")) {
        open_level(r, VML_TOKEN_WORD, SIZE_MAX);
    } else if (r->previous.kind == '.' && r->target.start) {
        r->target.end = word.end;
    } else if (r->previous.kind != '<' || !(is(word, "const") || is(word, "close"))) {
        r->target = (target){word.start, word.end, r->previous.kind == ','};
    }
}

vml_outline vml_outline_read(const char *text, size_t length) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return (vml_outline){0};
    r->lexer = vml_lexer_open(text, length);
    for (vml_token token; (token = vml_lexer_next(&r->lexer)).kind != VML_TOKEN_END;) {
        if (r->previous.kind == '(' && r->depth)
            r->levels[r->depth - 1].first = token;
        if (is(token, "function")) {
            if (!read_function(r, token))
                break;
        } else if (token.kind == VML_TOKEN_WORD) {
            read_word(r, token);
        } else if (token.kind == '(' || token.kind == '{' || token.kind == '[') {
            bool indexes = r->previous.kind == VML_TOKEN_WORD || r->previous.kind == ']';
            if (!indexes || !r->target.start)
                r->target = (target){token.start, token.end, false};
            open_level(r, token.kind, SIZE_MAX);
        } else if (token.kind == ')' || token.kind == '}' || token.kind == ']') {
            close_level(r, token);
        }
        r->previous = token;
    }
    vml_outline outline = r->outline;
    free(r);
    return outline;
}

void vml_outline_free(vml_outline *outline) {
    for (size_t i = 0; i < outline->count; i++)
        free(outline->definitions[i].name);
    free(outline->definitions);
    *outline = (vml_outline){0};
}
