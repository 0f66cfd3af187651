/* The causes that a test cannot bring about on the machine that runs it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <string.h>

#include "cli/attach/permission.h"

enum { USER = 54321, OTHER_USER = 54322 };

static void each_cause_is_named_with_its_remedy(void **state) {
    (void)state;
    static const struct {
        permission_facts facts;
        const char *cause, *remedy;
    } cases[] = {
        {{.own_user = USER, .user = OTHER_USER, .has_other_ids = true, .ptrace_scope = 1},
         "belongs to user 54322, and you are user 54321",
         "as its owner"},
        {{.own_user = USER, .user = USER, .ptrace_scope = 1},
         "ptrace_scope is 1",
         "sysctl kernel.yama.ptrace_scope=0"},
        {{.may_trace_all = true, .ptrace_scope = 3}, "ptrace_scope is 3", "vmscope run"},
        {{.own_user = USER, .user = USER, .is_private = true, .ptrace_scope = 1},
         "closed even to its owner",
         "sudo"},
        {{.user = USER, .has_other_ids = true}, "CAP_SYS_PTRACE", "--cap-add SYS_PTRACE"},
        {{.own_user = USER, .user = USER, .has_filter = true}, "seccomp", "--cap-add SYS_PTRACE"},
        {{.may_trace_all = true, .is_outside_own_user_namespace = true}, "namespace", "the host"},
        {{.may_trace_all = true, .ptrace_scope = 2}, "SELinux", "audit log"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = permission_explain_facts(7, &cases[i].facts);
        if (!strstr(message, cases[i].cause) || !strstr(message, cases[i].remedy))
            fail_msg("case %zu gave: %s", i, message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_cause_is_named_with_its_remedy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
