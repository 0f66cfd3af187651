/* Tells `vmscope run` of a process that cannot be recorded. Such a process may have no right to the
 * profile, so the report is a datagram to an abstract socket.
 *
 * VMSCOPE_MISSED holds the socket's name, a colon and a password, since any user can send to that
 * name. A report is the password, the program and the reason, each ended by a NUL. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "loader.h"

enum { LONGEST_PROGRAM = 72, LONGEST_REASON = 1024 };

static struct iovec with_end(const char *text) {
    return (struct iovec){(void *)text, strlen(text) + 1};
}

static bool send_report(const char *program, const char *reason) {
    const char *channel = loader_variable("VMSCOPE_MISSED");
    const char *colon = channel ? strchr(channel, ':') : NULL;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!colon || (size_t)(colon - channel) >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, channel, colon - channel);
    struct iovec parts[] = {with_end(colon + 1), with_end(program), with_end(reason)};
    struct msghdr report = {.msg_name = &address,
                            .msg_namelen =
                                offsetof(struct sockaddr_un, sun_path) + 1 + (colon - channel),
                            .msg_iov = parts,
                            .msg_iovlen = sizeof parts / sizeof *parts};
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return false;
    /* The queue is short, and a command that has been stopped does not empty it. */
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
    bool sent = sendmsg(sender, &report, MSG_NOSIGNAL) > 0;
    close(sender);
    return sent;
}

static void print_report(const char *program, const char *reason) {
    char line[LONGEST_PROGRAM + LONGEST_REASON + 64];
    int length = snprintf(line, sizeof line, "vmscope: '%.*s' was not recorded: %.*s\n",
                          LONGEST_PROGRAM, program, LONGEST_REASON, reason);
    for (int i = 0; i < length - 1; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    (void)!write(STDERR_FILENO, line, length);
}

void loader_missed_program(const char *path, const char *reason) {
    int saved = errno;
    if (!send_report(path, reason))
        print_report(path, reason);
    errno = saved;
}

/* The start of the command line, without the program's folder. */
static void describe_process(char *text, size_t size) {
    char words[512] = "";
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, words, sizeof words - 1);
    if (file >= 0)
        close(file);
    const char *slash = strrchr(words, '/');
    for (ssize_t i = 0; i < length - 1; i++)
        if ((unsigned char)words[i] < ' ')
            words[i] = ' ';
    const char *name = length <= 0 ? program_invocation_short_name : slash ? slash + 1 : words;
    if ((size_t)snprintf(text, size, "%s", name) >= size)
        memcpy(text + size - sizeof "...", "...", sizeof "...");
}

void loader_missed(const char *format, ...) {
    int saved = errno;
    char program[LONGEST_PROGRAM], reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    describe_process(program, sizeof program);
    loader_missed_program(program, reason);
    errno = saved;
}
