/* Attaching is refused on every processor but x86-64, which includes aarch64. */
#include "processor/attach.h"

#if !defined(__x86_64__)

const long CALL_POLL = -2, CALL_SELECT = -2, CALL_PAUSE = -2, CALL_EPOLL_WAIT = -2;

const char *processor_obstacle(G_GNUC_UNUSED const Elf64_Ehdr *program,
                               G_GNUC_UNUSED const char *status) {
    return "attaching works on x86-64 alone. Start the program with 'vmscope run', or look at it "
           "with 'vmscope dump'";
}

const uint8_t *processor_stub(size_t *size) {
    *size = 0;
    return NULL;
}

bool processor_read(G_GNUC_UNUSED int thread, G_GNUC_UNUSED thread_registers *registers,
                    G_GNUC_UNUSED thread_moment *moment) {
    return false;
}

bool processor_divert(G_GNUC_UNUSED int thread, G_GNUC_UNUSED thread_registers *registers,
                      G_GNUC_UNUSED uint64_t stub, G_GNUC_UNUSED stub_block *block) {
    return false;
}

bool processor_finish_write(G_GNUC_UNUSED int thread, G_GNUC_UNUSED thread_registers *registers,
                            G_GNUC_UNUSED uint64_t stub) {
    return false;
}

bool processor_is_in_handler(G_GNUC_UNUSED const uint64_t *stack, G_GNUC_UNUSED size_t words,
                             G_GNUC_UNUSED uint64_t blocked) {
    return false;
}

#endif
