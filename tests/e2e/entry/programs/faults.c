/* Faults without a pause, as a JVM's null checks may, until a line comes. As in a JVM, the handler
 * knows a fault by the address of its instruction. Gives the count of those that were elsewhere. */
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

extern const char faulting[] __attribute__((visibility("hidden")));
extern const char after_fault[] __attribute__((visibility("hidden")));

static volatile int strays;

static void on_fault(int number, siginfo_t *about, void *context) {
    (void)number, (void)about;
    greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (*next == (greg_t)faulting)
        *next = (greg_t)after_fault;
    else
        strays = strays + 1;
}

__attribute__((noinline)) static void fault(void) {
    __asm__ volatile("faulting: movb 0, %%al\nafter_fault:" ::: "rax", "memory");
}

int count_strays(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    while (!poll(&(struct pollfd){0, POLLIN, 0}, 1, 0))
        for (int i = 0; i < 10000; i++)
            fault();
    return strays;
}
