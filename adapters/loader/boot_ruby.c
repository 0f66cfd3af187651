/* Ruby is told to require vmscope/boot. As it starts, it reads RUBYOPT and then RUBYLIB, once each.
 * The folder goes in the second, because the first is split at spaces. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "boot.h"
#include "loader.h"

#define BOOT_SCRIPT "/vmscope/boot.rb"
#define BOOT_OPTION "-rvmscope/boot"

/* Only the thread that starts Ruby changes these. */
static enum { UNSEEN, STARTING, FINISHED } stage;
static char *library;
static bool has_option;

static bool is_starting(const void *caller) {
    loader_runtime runtime;
    if (stage == UNSEEN && loader_identify_as(LOADER_RUBY, caller, &runtime)) {
        char path[PATH_MAX];
        if (loader_open_adapter(&runtime) && loader_find_script("ruby" BOOT_SCRIPT, path))
            library = strndup(path, strlen(path) - strlen(BOOT_SCRIPT));
        stage = library ? STARTING : FINISHED;
    }
    return stage == STARTING;
}

static const char *extend(const char *value, const char *separator, const char *addition) {
    char *joined;
    if (!value || !*value)
        return addition;
    return asprintf(&joined, "%s%s%s", value, separator, addition) > 0 ? joined : value;
}

const char *boot_ruby(const char *name, const char *value, const void *caller) {
    bool is_options = strcmp(name, "RUBYOPT") == 0;
    if (stage == FINISHED || !(is_options || strcmp(name, "RUBYLIB") == 0) ||
        !loader_object_defines(caller, "ruby_api_version") || !is_starting(caller))
        return value;
    if (is_options) {
        has_option = true;
        return extend(value, " ", BOOT_OPTION);
    }
    stage = FINISHED;
    if (has_option)
        return extend(value, ":", library);
    loader_missed("this Ruby is linked statically, and was told to ignore RUBYOPT. Leave out "
                  "--disable=rubyopt and --disable=all");
    return value;
}

/* Ruby takes any beginning of a feature's name. */
static bool covers_rubyopt(const char *features) {
    for (size_t length; *features; features += length + (features[length] != '\0')) {
        length = strcspn(features, ", ");
        if (length && (strncasecmp(features, "rubyopt", length) == 0 ||
                       strncasecmp(features, "all", length) == 0))
            return true;
    }
    return false;
}

/* It may mistake an argument of the program's for an option, but a second require does no harm. */
static bool may_disable_rubyopt(int count, char **words) {
    static const char option[] = "--disable";
    for (int i = 1; i < count; i++) {
        if (strncmp(words[i], option, strlen(option)) != 0)
            continue;
        const char *rest = words[i] + strlen(option);
        if (covers_rubyopt(*rest ? rest + 1 : i + 1 < count ? words[i + 1] : ""))
            return true;
    }
    return false;
}

/* Ruby keeps the array of arguments, so a longer copy is never freed. */
LOADER_EXPORT void *ruby_options(int count, char **words) {
    const void *caller = __builtin_return_address(0);
    void *(*real)(int, char **) = loader_symbol(caller, "ruby_options");
    bool is_needed =
        loader_is_under_run() && may_disable_rubyopt(count, words) && is_starting(caller);
    char **longer = is_needed ? calloc(count + 2, sizeof *longer) : NULL;
    if (!longer)
        return real(count, words);
    static char option[] = BOOT_OPTION;
    longer[0] = words[0];
    longer[1] = option;
    memcpy(longer + 2, words + 1, (count - 1) * sizeof *words);
    has_option = true;
    return real(count + 1, longer);
}
