#include "cli/attach/permission.h"

#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inspect/target.h"

#define CONTAINER_REMEDY                                                                           \
    "Run vmscope on the host, or give the container SYS_PTRACE (docker run --cap-add SYS_PTRACE; " \
    "in Kubernetes, securityContext.capabilities.add)"

bool pid_parse(const char *text, pid_t *pid) {
    guint64 number = 0;
    bool valid = g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL);
    *pid = (pid_t)number;
    return valid;
}

/* A line of /proc/PID/status is a name, a colon and one or more numbers. */
static guint64 status_number(const char *status, const char *name, int column, int base) {
    g_autofree char *label = g_strdup_printf("\n%s:", name);
    char *at = strstr(status, label);
    if (!at)
        return 0;
    guint64 number = strtoull(at + strlen(label), &at, base);
    while (column--)
        number = strtoull(at, &at, base);
    return number;
}

static int ptrace_scope(void) {
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static bool is_outside_own_user_namespace(pid_t pid) {
    g_autofree char *own = target_proc_file(getpid(), "uid_map");
    g_autofree char *other = target_proc_file(pid, "uid_map");
    return own && other && !strstr(own, "4294967295") && strcmp(own, other) != 0;
}

static permission_facts gather_facts(pid_t pid, const char *status, const char *own) {
    guint64 capabilities = status_number(own, "CapEff", 0, 16);
    permission_facts facts = {.own_user = getuid(),
                              .user = (uid_t)status_number(status, "Uid", 1, 10),
                              .has_more_capabilities =
                                  status_number(status, "CapPrm", 0, 16) & ~capabilities,
                              .may_trace_all = capabilities >> CAP_SYS_PTRACE & 1,
                              .has_filter = status_number(own, "Seccomp", 0, 10),
                              .is_outside_own_user_namespace = is_outside_own_user_namespace(pid),
                              .ptrace_scope = ptrace_scope(),
                              .tracer = (pid_t)status_number(status, "TracerPid", 0, 10)};
    for (int column = 0; column < 3; column++)
        facts.has_other_ids |= status_number(status, "Uid", column, 10) != getuid() ||
                               status_number(status, "Gid", column, 10) != getgid();
    /* The kernel then gives its files under /proc to root. */
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", pid);
    struct stat about;
    facts.is_private = stat(memory, &about) == 0 && about.st_uid != facts.user;
    return facts;
}

static char *name_of_user(uid_t user) {
    const struct passwd *entry = getpwuid(user);
    return entry ? g_strdup(entry->pw_name) : g_strdup_printf("user %u", user);
}

static char *cause_and_remedy(const permission_facts *facts) {
    if (facts->ptrace_scope >= 3)
        return g_strdup("kernel.yama.ptrace_scope is 3, which forbids that until the machine "
                        "restarts. Start the program with 'vmscope run'");
    if (facts->is_outside_own_user_namespace)
        return g_strdup("it is outside this container's user namespace. Run vmscope on the host");
    if (!facts->may_trace_all) {
        g_autofree char *owner = name_of_user(facts->user), *you = name_of_user(facts->own_user);
        if (facts->own_user == 0)
            return g_strdup("root lacks the capability CAP_SYS_PTRACE here, as it does in most "
                            "containers. " CONTAINER_REMEDY);
        if (facts->user != facts->own_user)
            return g_strdup_printf("it belongs to %s, and you are %s. Run vmscope as its owner, or "
                                   "with sudo",
                                   owner, you);
        if (facts->has_other_ids || facts->is_private || facts->has_more_capabilities)
            return g_strdup(
                "it has changed its user or group, has capabilities, or has made itself "
                "private, so it is closed even to its owner. Run vmscope with sudo");
        if (facts->ptrace_scope)
            return g_strdup_printf(
                "kernel.yama.ptrace_scope is %d. Run vmscope with sudo, or allow "
                "this for your own processes with: sudo sysctl "
                "kernel.yama.ptrace_scope=0",
                facts->ptrace_scope);
    }
    if (facts->tracer)
        return g_strdup_printf("process %d is tracing it. End that debugger or tracer first",
                               facts->tracer);
    if (facts->has_filter)
        return g_strdup("a seccomp filter, such as a container's, forbids it. " CONTAINER_REMEDY);
    return g_strdup("a security module such as SELinux or AppArmor forbids it. The system's audit "
                    "log names the rule");
}

char *permission_explain_facts(pid_t pid, const permission_facts *facts) {
    g_autofree char *reason = cause_and_remedy(facts);
    return g_strdup_printf("no permission to look into process %d: %s", pid, reason);
}

char *permission_explain(pid_t pid) {
    g_autofree char *status = target_proc_file(pid, "status");
    g_autofree char *own = target_proc_file(getpid(), "status");
    if (!status || !own)
        return g_strdup_printf("there is no process %d", pid);
    permission_facts facts = gather_facts(pid, status, own);
    return permission_explain_facts(pid, &facts);
}
