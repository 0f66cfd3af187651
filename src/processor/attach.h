/* All that attaching does differently on each processor. */
#ifndef VMSCOPE_PROCESSOR_ATTACH_H
#define VMSCOPE_PROCESSOR_ATTACH_H

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* What the stub is given, on the stack of the thread that runs it. The addresses are the target's.
 */
typedef struct stub_block {
    uint64_t errno_location, pthread_create, pthread_self, pthread_detach;
    uint64_t dlopen, dlsym, dlerror, snprintf, dprintf;
    uint64_t signals_to_block;
    uint64_t ends_at_a_signal; /* The system call that it resumes is one that any handler ends. */
    uint64_t scratch[7];       /* Zero. */
    char note_name[48];        /* These two name the files in memory that the new thread makes. */
    char image_name[48];
    char loader_path[1024]; /* Empty if the target cannot see the file. */
} stub_block;

/* The stack that the stub and pthread_create may take. */
enum { STUB_STACK_BYTES = 32 << 10 };

typedef struct user_regs_struct thread_registers;

/* What a thread was doing, as far as the choice of a thread goes. */
typedef struct thread_moment {
    uint64_t pc, sp;
    long call; /* The system call that it is in or has just left, or -1. */
    uint64_t arguments[4];
    bool is_waiting; /* That call was interrupted, and will be made again. */
} thread_moment;

/* NULL if the stub can run in a process, or else why not. `status` is its file of that name in
 * /proc, or NULL. */
const char *processor_obstacle(const Elf64_Ehdr *program, const char *status);

/* Code that starts a thread for the loader, and then returns to where it was diverted from with
 * every register as it was. It needs no tracer for that, and can be copied anywhere. */
const uint8_t *processor_stub(size_t *size);

/* These two are for a thread that ptrace has stopped. The first also takes back the EINTR that the
 * stop itself has caused in calls such as epoll_wait. */
bool processor_read(int thread, thread_registers *registers, thread_moment *moment);
bool processor_divert(int thread, thread_registers *registers, uint64_t stub, stub_block *block);

/* A thread that was running may have been inside a long write, which the stop has then cut short.
 * If so, this has the stub write the rest, and `registers` are of no more use. */
bool processor_finish_write(int thread, thread_registers *registers, uint64_t stub);

/* True if `stack`, copied from a thread's stack pointer up, has the frame of a signal handler that
 * is still running. `blocked` is the thread's mask now. */
bool processor_is_in_handler(const uint64_t *stack, size_t words, uint64_t blocked);

/* Writes whole words to a stopped thread's memory, even where that is read-only. */
bool processor_write(int thread, uint64_t address, const void *bytes, size_t size);

/* Calls that only some processors have, and -2 where they do not. */
extern const long CALL_POLL, CALL_SELECT, CALL_PAUSE, CALL_EPOLL_WAIT;

#endif
