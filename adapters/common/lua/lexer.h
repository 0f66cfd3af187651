/* Splits Lua source into tokens, just finely enough to find function definitions. */
#ifndef VML_LEXER_H
#define VML_LEXER_H

#include <stddef.h>

/* Any other kind is a punctuation character. */
enum { VML_TOKEN_END = 256, VML_TOKEN_WORD, VML_TOKEN_OTHER };

typedef struct vml_token {
    int kind;
    int line;
    const char *start, *end;
} vml_token;

typedef struct vml_lexer {
    const char *at, *end;
    int line;
} vml_lexer;

vml_lexer vml_lexer_open(const char *text, size_t length);
vml_token vml_lexer_next(vml_lexer *lexer);

#endif
