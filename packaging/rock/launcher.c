/* The rock's command. LuaRocks copies it to TREE/bin, and keeps the real one in a folder that is
 * named after the version of Lua. A shell or Lua script would change the environment on the way. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <vmscope/base.h>

#define COMMAND "/../lib*/luarocks/rocks*/vmscope/" VMS_VERSION "-1/native/bin/vmscope"

enum { NOT_FOUND = 127 };

int main(int count, char **words) {
    (void)count;
    char own[PATH_MAX] = "", pattern[2 * sizeof own + sizeof COMMAND], *end = pattern;
    if (readlink("/proc/self/exe", own, sizeof own - 1) < 0) {
        perror("vmscope: cannot read /proc/self/exe");
        return NOT_FOUND;
    }
    for (const char *at = own, *name = strrchr(own, '/'); at < name; at++) {
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = *at;
    }
    memcpy(end, COMMAND, sizeof COMMAND);

    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0)
        execv(found.gl_pathv[0], words);
    else
        errno = ENOENT;
    fprintf(stderr, "vmscope: cannot run %s: %s\n", pattern, strerror(errno));
    return NOT_FOUND;
}
