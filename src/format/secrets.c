#include "format/secrets.h"

#include <string.h>

#include "format/secret_names.h"

/* A user's name that is this long is taken for a token. */
enum { LONGEST_USER = 20 };

/* Copies one piece of text, and leaves stretches of it out. */
typedef struct masker {
    const char *start, *end;
    const char *copied; /* All before this has been copied or left out. */
    bool is_cut;
    bool is_argument; /* The text is one argument, and not a script for a shell. */
    char *out;
    size_t size, capacity;
} masker;

static void put_masked(masker *m, const char *bytes, size_t size) {
    size = size < m->capacity - m->size ? size : m->capacity - m->size;
    memcpy(m->out + m->size, bytes, size);
    m->size += size;
}

/* Returns `to`. */
static const char *hide(masker *m, const char *from, const char *to) {
    if (from < to && from >= m->copied) {
        put_masked(m, m->copied, (size_t)(from - m->copied));
        put_masked(m, "***", 3);
        m->copied = to;
    }
    return to;
}

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

static bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_one_of(c, "0123456789_-.");
}

static const char *skip_any(const char *at, const char *end, const char *set) {
    while (at < end && is_one_of(*at, set))
        at++;
    return at;
}

static const char *skip_until(const char *at, const char *end, const char *set) {
    while (at < end && !is_one_of(*at, set))
        at++;
    return at;
}

static const char *skip_name(const char *at, const char *end) {
    while (at < end && is_name_character(*at))
        at++;
    return at;
}

static bool text_begins(const char *at, const char *end, const char *prefix) {
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

static bool text_is(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) == strlen(word) && text_begins(at, end, word);
}

/* Steps over a backslash and a letter too, for \"...\" inside other quotes, and b"...". */
static const char *opening_quote(const masker *m, const char *at) {
    at += at + 1 < m->end && is_one_of(*at, "\\bfru");
    return at < m->end && is_one_of(*at, "'\"") ? at : NULL;
}

static const char *hide_quoted(masker *m, const char *quote) {
    bool is_escaped = quote > m->start && quote[-1] == '\\';
    const char *first = quote + 1;
    if (m->end - quote >= 3 && quote[1] == *quote && quote[2] == *quote)
        first += 2;
    const char *at = first;
    while (at < m->end && *at != *quote)
        at += !is_escaped && *at == '\\' && at + 1 < m->end ? 2 : 1;
    return hide(m, first, at - (is_escaped && at < m->end && at > first));
}

static const char *hide_value(masker *m, const char *at, const char *stops) {
    const char *quote = opening_quote(m, at);
    return quote ? hide_quoted(m, quote) : hide(m, at, skip_until(at, m->end, stops));
}

/* `at` follows the "://". A password may hold a slash or an at sign that nobody escaped. */
static const char *hide_in_authority(masker *m, const char *scheme, const char *at) {
    const char *end = skip_until(at, m->end, " \t\n'\""), *path = skip_until(at, end, "/?#");
    const char *colon = skip_until(at, path, ":");
    bool has_port = colon < path && skip_any(colon + 1, path, "0123456789") == path;
    bool has_password = colon < path && !has_port && *at != '[';
    const char *sign = memrchr(at, '@', (size_t)(path - at));
    if (!sign && has_password && (sign = skip_until(path, end, "@")) == end)
        sign = NULL;
    if (!sign)
        return m->is_cut && (has_password ? end : path) == m->end ? hide(m, at, m->end) : at;
    if (colon < sign)
        return hide(m, colon - at >= LONGEST_USER ? at : colon + 1, sign);
    return sign - at >= LONGEST_USER || text_begins(scheme, at, "http") ? hide(m, at, sign) : sign;
}

static bool is_option(const char *at, const char *end) {
    return text_begins(at, end, "--") || (end - at == 2 && *at == '-');
}

static bool takes_a_secret(const char *option, const char *end) {
    size_t size = (size_t)(end - option);
    return size && *option == '-' && skip_name(option, end) == end &&
           vms__names_a_secret(option, size, false) && !vms__names_a_switch(option, size);
}

/* `at` follows a name that is a secret's. In code, only a literal is a secret. */
static const char *hide_assigned(masker *m, const char *name, const char *at) {
    char before = name > m->start ? name[-1] : '\0';
    const char *sign = skip_any(at, m->end, "\\'\"] ");
    const char *after = skip_any(sign, m->end, "=:>"), *value = skip_any(after, m->end, " ");
    if (after == sign || *sign == '>' || value == m->end)
        return at;
    bool is_plain = sign == at && after == sign + 1;
    if (is_plain && *sign == '=' && value == after) {
        /* The shell has taken the quotes off an argument, so it is all one value. */
        if (!before && m->is_argument && !opening_quote(m, value))
            return hide(m, value, m->end);
        return hide_value(m, value, is_one_of(before, "?&") ? " \t\n'\"&#" : " \t\n'\";");
    }
    if (opening_quote(m, value))
        return hide_value(m, value, "");
    bool is_header = is_plain && *sign == ':' && (!before || is_one_of(before, "'\"=")) &&
                     (value > after || (*name >= 'A' && *name <= 'Z'));
    return is_header ? hide_value(m, value, "\n'\"") : at;
}

/* Returns where to go on. */
static const char *mask_at_name(masker *m, const char *name, const char *at) {
    size_t size = (size_t)(at - name);
    if (text_begins(at, m->end, "://"))
        return hide_in_authority(m, name, at + strlen("://"));
    if (vms__looks_like_a_token(name, size))
        return hide(m, name, at);
    const char *next = skip_any(at, m->end, " \t");
    if (next > at && next < m->end && *next != '=' &&
        (takes_a_secret(name, at) || text_is(name, at, "Bearer")) &&
        !is_option(next, skip_until(next, m->end, " ")))
        return hide_value(m, next, " \t\n'\";");
    bool is_in_query = name > m->start && is_one_of(name[-1], "?&;");
    return vms__names_a_secret(name, size, is_in_query) ? hide_assigned(m, name, at) : at;
}

static void mask_text(masker *m) {
    for (const char *at = m->copied; at < m->end;) {
        const char *after = skip_name(at, m->end);
        at = after > at ? mask_at_name(m, at, after) : at + 1;
    }
    put_masked(m, m->copied, (size_t)(m->end - m->copied));
}

/* Hides a password after a user's name, as curl's options take it. Other programs take a user and a
 * group in the same form. */
static void hide_after_user(masker *m) {
    const char *colon = skip_until(m->start, m->end, ":/ ");
    if (colon < m->end && *colon == ':' && !text_begins(colon, m->end, "://") &&
        skip_any(m->start, m->end, "0123456789:") < m->end)
        hide(m, colon + 1, m->end);
}

size_t vms__mask_command(const char *words, size_t size, char *masked, size_t capacity) {
    masker m = {.out = masked, .capacity = capacity};
    const char *end = words + size, *previous = words, *previous_end = words;
    for (const char *word = words; word < end && m.size < capacity; word = m.end + 1) {
        m.start = m.copied = word;
        m.end = word + strnlen(word, (size_t)(end - word));
        m.is_cut = m.end == end && size >= VMS__LONGEST_COMMAND - 1;
        m.is_argument =
            !text_is(previous, previous_end, "-c") && !text_is(previous, previous_end, "-lc");
        if (takes_a_secret(previous, previous_end) && !is_option(word, m.end))
            hide(&m, word, m.end);
        else if (text_is(previous, previous_end, "-u") || text_is(previous, previous_end, "--user"))
            hide_after_user(&m);
        mask_text(&m);
        if (m.end == end)
            break;
        put_masked(&m, "", 1);
        previous = word;
        previous_end = m.end;
    }
    return m.size;
}

size_t vms__mask_name(const char *name, size_t size, char *masked, size_t capacity) {
    static const char opening[] = "[string \"";
    const char *end = name + size, *code = memmem(name, size, opening, strlen(opening));
    masker m = {.start = code ? code + strlen(opening) : end, .out = masked, .capacity = capacity};
    const char *closing = memrchr(m.start, '"', (size_t)(end - m.start));
    m.end = closing ? closing : end;
    m.is_cut = m.end - m.start >= 3 && text_begins(m.end - 3, end, "...");
    m.end -= m.is_cut ? 3 : 0;
    m.copied = m.start;
    put_masked(&m, name, (size_t)(m.start - name));
    mask_text(&m);
    put_masked(&m, m.end, (size_t)(end - m.end));
    return m.size;
}
