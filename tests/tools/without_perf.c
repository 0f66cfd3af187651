/* without_perf COMMAND...: runs a command whose samples must come from the kernel's tick. */
#include <stdio.h>
#include <unistd.h>

#include "refuse_perf.h"

int main(int count, char **arguments) {
    if (count > 1 && refuse_perf())
        execvp(arguments[1], arguments + 1);
    perror("without_perf");
    return 127;
}
