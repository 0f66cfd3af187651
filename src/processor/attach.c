#include "processor/attach.h"

#include <string.h>
#include <sys/ptrace.h>

bool processor_write(int thread, uint64_t address, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(long)) {
        long word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(sizeof word, size - at));
        if (ptrace(PTRACE_POKEDATA, thread, address + at, word) != 0)
            return false;
    }
    return true;
}
