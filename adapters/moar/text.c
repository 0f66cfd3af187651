#include "text.h"

enum { LONGEST_SEQUENCE = 4 };

static char *put_utf8(char *out, uint32_t code) {
    if (code < 0x80) {
        *out = code ? (char)code : '?';
        return out + 1;
    }
    int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> following | code >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return out;
}

void text_copy(MVMThreadContext *tc, MVMString *string, char text[TEXT_SIZE]) {
    char *out = text;
    if (string && IS_CONCRETE(string) && string->body.num_graphs) {
        MVMCodepointIter each;
        MVM_string_ci_init(tc, &each, string, 0, 0);
        while (out < text + TEXT_SIZE - LONGEST_SEQUENCE && MVM_string_ci_has_more(tc, &each))
            out = put_utf8(out, (uint32_t)MVM_string_ci_get_codepoint(tc, &each));
    }
    *out = '\0';
}
