#include "processor/attach.h"

#if defined(__x86_64__)

#include <elf.h>
#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "loader/attach.h"

const long CALL_POLL = SYS_poll, CALL_SELECT = SYS_select, CALL_PAUSE = SYS_pause,
           CALL_EPOLL_WAIT = SYS_epoll_wait;

/* The kernel's own results for a call that it will make again: unless a handler without SA_RESTART
 * runs, always, unless any handler runs, and the same by way of restart_syscall. */
enum { RESTART_SYS = -512, RESTART_ALWAYS = -513, RESTART_NO_HANDLER = -514, RESTART_BLOCK = -516 };

enum { RED_ZONE = 128, SYSCALL_LENGTH = 2, CODE_SEGMENT_64 = 0x33 };

_Static_assert(offsetof(stub_block, scratch) == 88 && offsetof(stub_block, note_name) == 144 &&
                   offsetof(stub_block, loader_path) == 240 && sizeof(stub_block) == 1264,
               "the stub has these offsets");

/* It starts with the stack pointer at the block, above which lie the address to resume at and the
 * red zone. It does not return by sigreturn, which would make the kernel forget how much of a sleep
 * is left. */
__asm__(
    ".pushsection .rodata\n"
    ".set .Lerrno_location, 0; .set .Lpthread_create, 8; .set .Lpthread_self, 16\n"
    ".set .Lpthread_detach, 24; .set .Ldlopen, 32; .set .Ldlsym, 40; .set .Ldlerror, 48\n"
    ".set .Lsnprintf, 56; .set .Ldprintf, 64; .set .Lto_block, 72; .set .Lends_at_a_signal, 80\n"
    ".set .Lno_time, 88; .set .Lold_mask, 104; .set .Lspare, 112; .set .Lnote_name, 144\n"
    ".set .Limage_name, 192; .set .Lloader_path, 240; .set .Lblock_size, 1264\n"
    ".set .Lvector_state, 0x800ff\n" /* All that a call may change, which fits in a page. */
    ".macro call_kernel number; mov $\\number, %eax; syscall; .endm\n"
    "vmscope_stub:\n"
    "  pushfq\n"
    "  .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13\n"
    "  push %\\name\n"
    "  .endr\n"
    "  mov %rsp, %rbp; lea 112(%rsp), %rbx; sub $4096, %rsp; and $-64, %rsp; cld\n"
    /* rt_sigprocmask(SIG_BLOCK). The new thread inherits this mask. */
    "  xor %edi, %edi; lea .Lto_block(%rbx), %rsi; lea .Lold_mask(%rbx), %rdx; mov $8, %r10d\n"
    "  call_kernel 14\n"
    "  lea 512(%rsp), %rdi; xor %eax, %eax; mov $64, %ecx; rep stosb\n"
    "  mov $.Lvector_state, %eax; xor %edx, %edx; xsave64 (%rsp)\n"
    "  call *.Lerrno_location(%rbx); mov %rax, %r12; mov (%rax), %r13d\n"
    /* mmap, for the new thread's copy of the block. */
    "  xor %edi, %edi; mov $.Lblock_size, %esi; mov $3, %edx; mov $0x22, %r10d\n"
    "  or $-1, %r8; xor %r9d, %r9d; call_kernel 9\n"
    "  test %rax, %rax; js 1f\n"
    "  mov %rax, %rdi; mov %rbx, %rsi; mov $.Lblock_size, %ecx; rep movsb\n"
    "  lea .Lspare(%rbx), %rdi; xor %esi, %esi; lea .Lnew_thread(%rip), %rdx; mov %rax, %rcx\n"
    "  call *.Lpthread_create(%rbx)\n"
    "1:mov %r13d, (%r12)\n"
    "  mov $.Lvector_state, %eax; xor %edx, %edx; xrstor64 (%rsp)\n"
    /* A signal that has come meanwhile must end the wait, or its program would sleep on. ppoll
     * lets it in, and says whether a handler ran. */
    "  cmpq $0, .Lends_at_a_signal(%rbx); je 2f\n"
    "  xor %edi, %edi; xor %esi, %esi; lea .Lno_time(%rbx), %rdx; lea .Lold_mask(%rbx), %r10\n"
    "  mov $8, %r8d; call_kernel 271\n"
    "  cmp $-4, %rax; jne 2f\n"
    "  mov %rax, 96(%rbp); addq $2, .Lblock_size(%rbx)\n"
    /* rt_sigprocmask(SIG_SETMASK) */
    "2:mov $2, %edi; lea .Lold_mask(%rbx), %rsi; xor %edx, %edx; mov $8, %r10d; call_kernel 14\n"
    "  mov %rbp, %rsp\n"
    "  .irp name, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax\n"
    "  pop %\\name\n"
    "  .endr\n"
    "  popfq; lea .Lblock_size(%rsp), %rsp; ret $128\n"

    /* It holds no lock, so it may call dlopen. r12 is the note, and r13 the image. */
    ".Lnew_thread:\n"
    "  push %rbx; push %r12; push %r13; push %r14; push %r15; mov %rdi, %rbx\n"
    "  call *.Lpthread_self(%rbx); mov %rax, %rdi; call *.Lpthread_detach(%rbx)\n"
    /* memfd_create, twice. */
    "  lea .Lnote_name(%rbx), %rdi; mov $1, %esi; call_kernel 319; mov %eax, %r12d\n"
    "  lea .Limage_name(%rbx), %rdi; mov $3, %esi; call_kernel 319; mov %eax, %r13d\n"
    /* fcntl(F_GET_SEALS) and nanosleep, until the command has filled the image. The naps grow,
     * and come to three seconds. */
    "  xor %r15d, %r15d; mov $200, %r14d\n"
    "1:mov %r13d, %edi; mov $1034, %esi; call_kernel 72\n"
    "  test %eax, %eax; js 5f; test $2, %al; jnz 2f\n"
    "  lea .Lno_time(%rbx), %rdi; addq $150000, 8(%rdi); xor %esi, %esi; call_kernel 35\n"
    "  dec %r14d; jnz 1b; jmp 5f\n"
    /* The loader that is there already, or else its file, or else the image. */
    "2:lea .Lsoname(%rip), %rdi; mov $6, %esi; call *.Ldlopen(%rbx); test %rax, %rax; jnz 4f\n"
    "  lea .Lloader_path(%rbx), %rdi; cmpb $0, (%rdi); je 3f\n"
    "  mov $2, %esi; call *.Ldlopen(%rbx); test %rax, %rax; jnz 4f\n"
    "3:lea .Lspare(%rbx), %rdi; mov $32, %esi; lea .Limage_path(%rip), %rdx; mov %r13d, %ecx\n"
    "  xor %eax, %eax; call *.Lsnprintf(%rbx)\n"
    "  lea .Lspare(%rbx), %rdi; mov $2, %esi; call *.Ldlopen(%rbx); test %rax, %rax; jz 6f\n"
    "4:mov %rax, %rdi; lea .Lentry(%rip), %rsi; call *.Ldlsym(%rbx)\n"
    "  mov %rax, %r15; test %rax, %rax; jnz 5f\n"
    "6:call *.Ldlerror(%rbx); mov %r12d, %edi; lea .Lline(%rip), %rsi; mov %rax, %rdx\n"
    "  xor %eax, %eax; call *.Ldprintf(%rbx)\n"
    /* close and munmap. The loader takes the note over. */
    "5:mov %r13d, %edi; call_kernel 3\n"
    "  mov %rbx, %rdi; mov $.Lblock_size, %esi; call_kernel 11\n"
    "  mov %r12d, %edi; test %r15, %r15; jz 7f\n"
    "  call *%r15; jmp 8f\n"
    "7:call_kernel 3\n"
    "8:pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; xor %eax, %eax; ret\n"

    /* Writes the rest, and returns the sum. The stack has the count so far, and where to resume. */
    "vmscope_stub_for_write:\n"
    "  add (%rsp), %rsi; sub (%rsp), %rdx; syscall; sub (%rsp), %rsi; add (%rsp), %rdx\n"
    "  pop %rcx; test %rax, %rax; jns 1f; xor %eax, %eax\n"
    "1:add %rcx, %rax; ret $128\n"

    ".Lsoname: .asciz \"" ATTACH_LOADER_FILE "\"\n"
    ".Lentry: .asciz \"" ATTACH_LOADER_ENTRY "\"\n"
    /* The linker remembers a library by this name, so it is none that a program would use. */
    ".Limage_path: .asciz \"/proc/self/./fd/%d\"\n"
    ".Lline: .asciz \"%s\\n\"\n"
    "vmscope_stub_end:\n"
    ".popsection");

extern const uint8_t vmscope_stub[] __attribute__((visibility("hidden")));
extern const uint8_t vmscope_stub_for_write[] __attribute__((visibility("hidden")));
extern const uint8_t vmscope_stub_end[] __attribute__((visibility("hidden")));

const uint8_t *processor_stub(size_t *size) {
    *size = (uintptr_t)vmscope_stub_end - (uintptr_t)vmscope_stub;
    return vmscope_stub;
}

const char *processor_obstacle(const Elf64_Ehdr *program, const char *status) {
    if (program->e_ident[EI_CLASS] != ELFCLASS64 || program->e_machine != EM_X86_64)
        return "it is not a 64-bit program";
    if (!__builtin_cpu_supports("avx"))
        return "attaching needs a processor with AVX";
    if (status && strstr(status, "x86_Thread_features:\tshstk"))
        return "it runs with a shadow stack, which forbids the way in";
    return NULL;
}

bool processor_read(int thread, thread_registers *registers, thread_moment *moment) {
    if (ptrace(PTRACE_GETREGS, thread, NULL, registers) != 0)
        return false;
    long call = (long)registers->orig_rax;
    if (call >= 0 && call != SYS_close && (long)registers->rax == -EINTR) {
        registers->rax = (uint64_t)RESTART_NO_HANDLER;
        ptrace(PTRACE_SETREGS, thread, NULL, registers);
    }
    long result = (long)registers->rax;
    *moment = (thread_moment){registers->rip,
                              registers->rsp,
                              call,
                              {registers->rdi, registers->rsi, registers->rdx, registers->r10},
                              call >= 0 && result <= RESTART_SYS && result >= RESTART_BLOCK};
    return registers->cs == CODE_SEGMENT_64;
}

bool processor_divert(int thread, thread_registers *registers, uint64_t stub, stub_block *block) {
    long result = (long)registers->rax;
    uint64_t resume = registers->rip;
    if ((long)registers->orig_rax >= 0 && result <= RESTART_SYS && result >= RESTART_BLOCK) {
        block->ends_at_a_signal = result == RESTART_NO_HANDLER || result == RESTART_BLOCK;
        registers->rax = result == RESTART_BLOCK ? SYS_restart_syscall : registers->orig_rax;
        resume -= SYSCALL_LENGTH;
    }
    uint64_t resume_at = registers->rsp - RED_ZONE - sizeof resume;
    registers->rsp = resume_at - sizeof *block;
    registers->rip = stub;
    registers->orig_rax = UINT64_MAX;
    return processor_write(thread, resume_at, &resume, sizeof resume) &&
           processor_write(thread, registers->rsp, block, sizeof *block) &&
           ptrace(PTRACE_SETREGS, thread, NULL, registers) == 0;
}

bool processor_finish_write(int thread, thread_registers *registers, uint64_t stub) {
    uint64_t done = registers->rax, frame[] = {done, registers->rip};
    if ((registers->orig_rax != SYS_write && registers->orig_rax != SYS_sendto) || !done ||
        done >= registers->rdx)
        return false;
    registers->rsp -= RED_ZONE + sizeof frame;
    registers->rip = stub + ((uintptr_t)vmscope_stub_for_write - (uintptr_t)vmscope_stub);
    registers->rax = registers->orig_rax;
    registers->orig_rax = UINT64_MAX;
    if (processor_write(thread, registers->rsp, frame, sizeof frame))
        ptrace(PTRACE_SETREGS, thread, NULL, registers);
    return true;
}

/* The frame of a handler that has returned may linger in a buffer on the stack. One that is running
 * has added its signal to the mask that the frame holds. */
bool processor_is_in_handler(const uint64_t *stack, size_t words, uint64_t blocked) {
    enum {
        LINK = offsetof(ucontext_t, uc_link) / 8,
        SEGMENTS = offsetof(ucontext_t, uc_mcontext) / 8 + REG_CSGSFS,
        MASK = offsetof(ucontext_t, uc_sigmask) / 8
    };
    for (const uint64_t *frame = stack; frame + MASK < stack + words; frame++)
        if (frame[0] < 8 && !frame[LINK] && (uint16_t)frame[SEGMENTS] == CODE_SEGMENT_64 &&
            frame[SEGMENTS] >> 48 && frame[MASK] != blocked && !(frame[MASK] & ~blocked))
            return true;
    return false;
}

#endif
