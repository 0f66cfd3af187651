/* Takes the cases that left_out.txt names out of a cmocka program, so that no test has to know
 * about the emulator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_left_out(const char *name) {
    char wanted[256], line[512];
    int length = snprintf(wanted, sizeof wanted, "%s:%s ", program_invocation_short_name, name);
    const char *path = getenv("AARCH64_LEFT_OUT");
    FILE *list = path ? fopen(path, "re") : NULL;
    bool is_listed = false;
    while (list && !is_listed && fgets(line, sizeof line, list))
        is_listed = strncmp(line, wanted, (size_t)length) == 0;
    if (list)
        fclose(list);
    return is_listed;
}

int _cmocka_run_group_tests(const char *group, const struct CMUnitTest *const tests,
                            const size_t count, CMFixtureFunction setup,
                            CMFixtureFunction teardown) {
    struct CMUnitTest kept[count];
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_left_out(tests[i].name))
            kept[kept_count++] = tests[i];
    __typeof__(&_cmocka_run_group_tests) run = dlsym(RTLD_NEXT, __func__);
    return run(group, kept, kept_count, setup, teardown);
}
