/* Tells `vmscope run` of a process that cannot be recorded. Such a process may have no right to the
 * profile, so the report is a datagram to an abstract socket.
 *
 * VMSCOPE_MISSED holds the socket's name, a colon and a password, since any user can send to that
 * name. A report is the password, the reason and the words of the command, each ended by a NUL. */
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

#define CHANNEL "VMSCOPE_MISSED"

enum { LONGEST_COMMAND = 1024, LONGEST_REASON = 1024 };

/* A copy, because the program may clear its environment, or write its title over it. */
static char first_channel[96];

__attribute__((constructor(101))) static void keep_channel(void) {
    const char *channel = loader_variable(CHANNEL);
    for (size_t i = 0; channel && channel[i] && i + 1 < sizeof first_channel; i++)
        first_channel[i] = channel[i];
}

static struct iovec with_end(const char *text) {
    return (struct iovec){(void *)text, strlen(text) + 1};
}

static bool send_report(char *const *environment, const char *reason, struct iovec command) {
    char *const *entry = loader_entry(environment, CHANNEL);
    const char *channel = entry ? *entry + sizeof CHANNEL : first_channel;
    size_t length = strcspn(channel, ":");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!channel[length] || length >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, channel, length);
    struct iovec parts[] = {with_end(channel + length + 1), with_end(reason), command};
    struct msghdr report = {.msg_name = &address,
                            .msg_namelen = offsetof(struct sockaddr_un, sun_path) + 1 + length,
                            .msg_iov = parts,
                            .msg_iovlen = sizeof parts / sizeof *parts};
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return false;
    /* The queue is short, and a vmscope that has been stopped does not empty it. */
    const struct timeval patience = {.tv_sec = 2};
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    bool sent = sendmsg(sender, &report, MSG_NOSIGNAL) > 0;
    close(sender);
    return sent;
}

void loader_missed_program(const char *file, char *const *environment, const char *reason) {
    send_report(environment, reason, with_end(file));
}

static void print_report(const char *reason) {
    char line[LONGEST_REASON + 128];
    int length = snprintf(line, sizeof line, "vmscope: '%.64s' was not recorded: %s\n",
                          program_invocation_short_name, reason);
    for (int i = 0; i < length - 1; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    (void)!write(STDERR_FILENO, line, length);
}

static struct iovec own_command(char words[LONGEST_COMMAND]) {
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, words, LONGEST_COMMAND);
    if (file >= 0)
        close(file);
    return size > 0 ? (struct iovec){words, size} : with_end(program_invocation_name);
}

void loader_missed(const char *format, ...) {
    int saved = errno;
    char words[LONGEST_COMMAND], reason[LONGEST_REASON];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!send_report(environ, reason, own_command(words)))
        print_report(reason);
    errno = saved;
}
