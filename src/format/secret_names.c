#include "format/secret_names.h"

#include <string.h>

enum { LONGEST_NAME_END = 40, SHORTEST_RANDOM_PART = 16 };

static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
static bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

/* The end of a name in small letters, with an underscore before each word: "_db_password". */
static size_t spell_in_words(const char *name, size_t size, char *words) {
    size_t length = 0, first = size > LONGEST_NAME_END ? size - LONGEST_NAME_END : 0;
    for (size_t i = first; i < size; i++) {
        bool capital = is_capital(name[i]);
        if (!capital && !is_small_letter(name[i]))
            continue;
        if (i == first || (!is_small_letter(name[i - 1]) && !is_capital(name[i - 1])) ||
            (capital && is_small_letter(name[i - 1])))
            words[length++] = '_';
        words[length++] = (char)(capital ? name[i] - 'A' + 'a' : name[i]);
    }
    return length;
}

/* The lists are separated by spaces. */
static bool has_affix(const char *text, size_t size, const char *list, bool at_end) {
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' '))
        if (length <= size && memcmp(at_end ? text + size - length : text, list, length) == 0)
            return true;
    return false;
}

static bool is_in_capitals(const char *name, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (is_small_letter(name[i]))
            return false;
    return true;
}

bool vms__names_a_secret(const char *name, size_t size, bool is_in_query) {
    static const char endings[] =
        "password passwd passphrase secret token apikey accesskey secretkey privatekey authkey "
        "requirepass storepass keypass _pass _pwd _pw _auth _authorization _bearer _cookie _jwt "
        "_credential _credentials _creds _key_base _api_key _access_key _secret_key _private_key "
        "_auth_key _account_key _app_key _client_key _encryption_key _license_key _master_key "
        "_session_key _signing_key _subscription_key";
    char words[2 * LONGEST_NAME_END];
    size_t length = spell_in_words(name, size, words);
    /* A bare "key" is more often one to sort by than a secret, and PWD is the working directory. */
    bool is_variable = is_in_capitals(name, size) && size > strlen("KEY");
    if (size == strlen("PWD") && memcmp(name, "PWD", size) == 0 && !is_in_query)
        return false;
    return has_affix(words, length, endings, true) ||
           (is_variable && has_affix(words, length, "_key", true)) ||
           (is_in_query && has_affix(words, length, "_key _sig _signature _session", true));
}

bool vms__names_a_switch(const char *option, size_t size) {
    return has_affix(option, size,
                     "--no- --ask- --prompt- --use- --with- --without- --skip- --show- --enable- "
                     "--disable- --require- --generate- --reset-",
                     false);
}

bool vms__looks_like_a_token(const char *word, size_t size) {
    static const char beginnings[] =
        "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- "
        "sk- sk_live_ sk_test_ rk_live_ hf_ npm_ pypi- AIza eyJ";
    if (!has_affix(word, size, beginnings, false))
        return false;
    /* A file such as hf_fine_tune_llama2.py has no long stretch of letters and digits. */
    size_t stretch = 0;
    for (size_t i = 0; i < size && stretch < SHORTEST_RANDOM_PART; i++)
        stretch = word[i] == '_' || word[i] == '-' || word[i] == '.' ? 0 : stretch + 1;
    return stretch == SHORTEST_RANDOM_PART;
}
