/* A state is the first block of its allocator's first arena, so it has a fixed place in a page. */
#include "discovery.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vmscope/walks.h>

enum {
    PAGES_AT_ONCE = 512,
    DEEPEST_STACK_BYTES = 8 << 20,
    DESCRIPTOR_ALIGNMENT = 64,
    DESCRIPTOR_INTS = 256
};

/* Reading a page that has never been touched would make the kernel map it. */
static void search_pages(uintptr_t start, size_t count, void (*found)(vmj_global *)) {
    unsigned char resident[PAGES_AT_ONCE];
    struct iovec fields[PAGES_AT_ONCE];
    uintptr_t globals[PAGES_AT_ONCE];
    size_t wanted = 0;
    if (mincore((void *)start, count * VMJ_PAGE_BYTES, resident) != 0)
        memset(resident, 1, count);
    for (size_t i = 0; i < count; i++) {
        vmj_coroutine *main = (void *)(start + i * VMJ_PAGE_BYTES + vmj_layout.main_in_page);
        if (resident[i] & 1)
            fields[wanted++] = (struct iovec){(void *)&main->global, sizeof *globals};
    }
    for (size_t done = 0; done < wanted; done++) { /* A read ends at a page that has gone. */
        struct iovec into = {globals + done, (wanted - done) * sizeof *globals};
        ssize_t bytes = process_vm_readv(gettid(), &into, 1, fields + done, wanted - done, 0);
        for (; bytes > 0 && done < wanted; bytes -= (ssize_t)sizeof *globals, done++) {
            uintptr_t main = (uintptr_t)fields[done].iov_base - offsetof(vmj_coroutine, global);
            if (globals[done] == main + vmj_layout.global_after_main)
                found((vmj_global *)globals[done]);
        }
    }
}

void vmj_discover_states(void (*found)(vmj_global *global)) {
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
        char *rest;
        uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, &rest, 16);
        if (strncmp(rest, " rw", 3) != 0 || !strstr(rest, "p 00000000 00:00 0"))
            continue;
        for (size_t count; start < end; start += count * VMJ_PAGE_BYTES) {
            count = (end - start) / VMJ_PAGE_BYTES;
            count = count < PAGES_AT_ONCE ? count : PAGES_AT_ONCE;
            search_pages(start, count, found);
        }
    }
    free(line);
    if (maps)
        fclose(maps);
}

/* The id is where this thread's own descriptor has its own. */
static int id_in_descriptor(uintptr_t descriptor) {
    int own[DESCRIPTOR_INTS], other[DESCRIPTOR_INTS], own_id = gettid();
    if (vms_read(own, (const void *)pthread_self(), sizeof own) &&
        vms_read(other, (const void *)descriptor, sizeof other))
        for (size_t i = 0; i < DESCRIPTOR_INTS; i++)
            if (own[i] == own_id && other[i] > 0)
                return other[i];
    return VMS_OS_THREAD_NONE;
}

/* The first thread's stack is under what the kernel gave the program. Any other has its descriptor
 * on top, whose first and third words point to itself. */
static int owner_of_stack(uintptr_t address) {
    if (getauxval(AT_RANDOM) - address < DEEPEST_STACK_BYTES)
        return getpid();
    uintptr_t words[VMJ_PAGE_BYTES / sizeof(uintptr_t)];
    for (uintptr_t page = address - address % VMJ_PAGE_BYTES;
         page < address + DEEPEST_STACK_BYTES && vms_read(words, (const void *)page, sizeof words);
         page += VMJ_PAGE_BYTES)
        for (size_t at = 0; at < VMJ_PAGE_BYTES; at += DESCRIPTOR_ALIGNMENT)
            if (words[at / sizeof *words] == page + at &&
                words[at / sizeof *words + 2] == page + at)
                return id_in_descriptor(page + at);
    return VMS_OS_THREAD_NONE;
}

int vmj_discover_thread(vmj_global *global) {
    vmj_coroutine outermost;
    return vmj_read_outermost(global, &outermost) && outermost.c_frame
               ? owner_of_stack(outermost.c_frame)
               : VMS_OS_THREAD_NONE;
}
