/* Why the kernel keeps us from another process. */
#ifndef VMSCOPE_CLI_ATTACH_PERMISSION_H
#define VMSCOPE_CLI_ATTACH_PERMISSION_H

#include <stdbool.h>
#include <sys/types.h>

/* False unless `text` is a whole number above 0. */
bool pid_parse(const char *text, pid_t *pid);

/* The cause and the remedy, after an attempt to read or trace the process was refused. For g_free.
 */
char *permission_explain(pid_t pid);

/* What the kernel decides by. */
typedef struct permission_facts {
    uid_t own_user, user;
    bool has_other_ids; /* Any of its user and group ids is not ours. */
    bool is_private;    /* It is not "dumpable", as after it has changed user. */
    bool has_more_capabilities;
    bool may_trace_all; /* We have CAP_SYS_PTRACE. */
    bool has_filter;    /* We run under seccomp. */
    bool is_outside_own_user_namespace;
    int ptrace_scope;
    pid_t tracer;
} permission_facts;

char *permission_explain_facts(pid_t pid, const permission_facts *facts);

#endif
