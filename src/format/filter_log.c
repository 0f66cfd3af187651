#include "format/filter_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool names_a_descriptor(const char *path) {
    return strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

bool vms__may_be_filter_log(const char *path) {
    static const char *const decisions[] = {"): never: ",     "): always: ",   "): ask each time, ",
                                            "): undecided: ", "): recorded: ", "): not recorded: "};
    struct stat about;
    if (names_a_descriptor(path) || stat(path, &about) != 0 || !S_ISREG(about.st_mode) ||
        !about.st_size)
        return true;
    char line[1024] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, line, sizeof line - 1);
    close(descriptor);
    line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; size > 0 && i < sizeof decisions / sizeof *decisions; i++)
        if (strstr(line, decisions[i]))
            return true;
    return false;
}
