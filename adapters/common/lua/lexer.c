#include "lexer.h"

#include <stdbool.h>
#include <string.h>

static int look_ahead(const vml_lexer *lexer, size_t ahead) {
    return (size_t)(lexer->end - lexer->at) > ahead ? (unsigned char)lexer->at[ahead] : -1;
}

static bool is_newline(int c) { return c == '\n' || c == '\r'; }
static bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_digit(int c) { return c >= '0' && c <= '9'; }

static bool is_word(int c) {
    return is_digit(c) || c == '_' || c >= 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* Lua takes \n, \r, \r\n and \n\r each as one line break. */
static void advance(vml_lexer *lexer) {
    int c = look_ahead(lexer, 0);
    if (c < 0)
        return;
    lexer->at++;
    if (is_newline(c)) {
        lexer->line++;
        if (is_newline(look_ahead(lexer, 0)) && look_ahead(lexer, 0) != c)
            lexer->at++;
    }
}

static void skip_line(vml_lexer *lexer) {
    while (lexer->at < lexer->end && !is_newline(*lexer->at))
        lexer->at++;
}

/* The length of the long bracket, such as [==[, that starts here; or 0. */
static size_t long_bracket(const vml_lexer *lexer, int bracket) {
    if (look_ahead(lexer, 0) != bracket)
        return 0;
    size_t length = 1;
    while (look_ahead(lexer, length) == '=')
        length++;
    return look_ahead(lexer, length) == bracket ? length + 1 : 0;
}

static bool skip_long_string(vml_lexer *lexer) {
    size_t length = long_bracket(lexer, '[');
    if (!length)
        return false;
    while (lexer->at < lexer->end && long_bracket(lexer, ']') != length)
        advance(lexer);
    if (lexer->at < lexer->end)
        lexer->at += length;
    return true;
}

static void skip_quoted_string(vml_lexer *lexer) {
    char quote = *lexer->at++;
    while (lexer->at < lexer->end && *lexer->at != quote) {
        if (*lexer->at == '\\')
            lexer->at++;
        advance(lexer);
    }
    advance(lexer);
}

static void skip_blanks(vml_lexer *lexer) {
    for (;;) {
        if (is_space(look_ahead(lexer, 0))) {
            advance(lexer);
        } else if (look_ahead(lexer, 0) == '-' && look_ahead(lexer, 1) == '-') {
            lexer->at += 2;
            if (!skip_long_string(lexer))
                skip_line(lexer);
        } else {
            return;
        }
    }
}

static int read_token(vml_lexer *lexer) {
    int c = look_ahead(lexer, 0);
    if (c < 0)
        return VML_TOKEN_END;
    if (is_word(c)) {
        while (is_word(look_ahead(lexer, 0)) || (is_digit(c) && look_ahead(lexer, 0) == '.'))
            lexer->at++;
        return is_digit(c) ? VML_TOKEN_OTHER : VML_TOKEN_WORD;
    }
    if (c == '"' || c == '\'') {
        skip_quoted_string(lexer);
        return VML_TOKEN_OTHER;
    }
    if (skip_long_string(lexer))
        return VML_TOKEN_OTHER;
    lexer->at++;
    if (c == '.' && look_ahead(lexer, 0) == '.') {
        lexer->at += look_ahead(lexer, 1) == '.' ? 2 : 1;
        return VML_TOKEN_OTHER;
    }
    if (c && strchr("=~<>", c) && look_ahead(lexer, 0) == '=') {
        lexer->at++;
        return VML_TOKEN_OTHER;
    }
    return c;
}

vml_lexer vml_lexer_open(const char *text, size_t length) {
    vml_lexer lexer = {text, text + length, 1};
    if (length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
        lexer.at += 3;
    if (look_ahead(&lexer, 0) == '#')
        skip_line(&lexer);
    return lexer;
}

vml_token vml_lexer_next(vml_lexer *lexer) {
    skip_blanks(lexer);
    vml_token token = {.line = lexer->line, .start = lexer->at};
    token.kind = read_token(lexer);
    token.end = lexer->at;
    return token;
}
