#include "snapshot.h"

#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK_NESTING_LIMIT = 64 };

/* The three words of an environment, in the order in which they lie. */
typedef struct env_copy {
    VALUE entry, outer, flags;
} env_copy;

/* Fails, where a plain read would crash, for a pointer from a frame that was half written. */
static bool read_guarded(void *into, const void *from, size_t size) {
    struct iovec local = {into, size}, remote = {(void *)from, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

typedef struct stack_bounds {
    const VALUE *start, *end;
} stack_bounds;

/* An environment is on the stack until a Proc or a Binding moves it to the heap. */
static bool read_env(env_copy *into, const VALUE *env, stack_bounds stack, bool trusted) {
    const volatile VALUE *words = env;
    if (!trusted && (env < stack.start + 2 || env >= stack.end))
        return read_guarded(into, env + VM_ENV_ENTRY, sizeof *into);
    *into = (env_copy){words[VM_ENV_ENTRY], words[VM_ENV_OUTER], words[VM_ENV_FLAGS]};
    return true;
}

static bool copy_frame(frame_copy *into, vm_frame frame, stack_bounds stack, bool trusted) {
    env_copy env;
    if (!read_env(&env, frame.env, stack, trusted))
        return false;
    vm_frame_kind kind = vm_kind_of(env.flags);
    if (kind != VM_FRAME_C && RB_SPECIAL_CONST_P(frame.iseq))
        return false;
    /* A JIT leaves `pc` as the last frame here had it, until the method calls something. Loading an
     * extension makes a frame that has none. */
    if (kind == VM_FRAME_OTHER || (kind == VM_FRAME_BODY && !frame.pc))
        return false;
    /* Calling a continuation rewrites the whole stack, so no word on it is sure to be a pointer. */
    for (int left = kind == VM_FRAME_BLOCK || kind == VM_FRAME_EVAL ? BLOCK_NESTING_LIMIT : 0;
         left > 0 && !(env.flags & VM_FLAG_LOCAL); left--) {
        trusted = trusted && vm_kind_of(env.flags) != VM_FRAME_OTHER && (env.outer & 3) == 1;
        if (!read_env(&env, (const VALUE *)(env.outer & ~(VALUE)3), stack, trusted))
            return false;
    }
    *into = (frame_copy){.iseq = kind == VM_FRAME_C ? frame.self : frame.iseq,
                         .entry = env.entry,
                         .pc = frame.pc,
                         .kind = kind,
                         .compiled = frame.jit_return != NULL};
    return true;
}

static void take(snapshot *into, const volatile vm_context *context, size_t limit, bool stopped) {
    const vm_frame *top = context->frame, *frame = top;
    stack_bounds stack = {.start = context->stack};
    *into = (snapshot){.phase = session.own_work == context ? VMS_FN_PROFILER : 0};
    if (into->phase || !stack.start || (const VALUE *)top < stack.start)
        return;
    stack.end = stack.start + context->stack_size;
    const vm_frame *bottom = (const vm_frame *)stack.end - 1;
    /* Even a stopped thread may be half way through pushing its innermost frame. */
    for (; frame < bottom && into->depth < limit; frame++)
        into->depth +=
            copy_frame(&into->frames[into->depth], *frame, stack, stopped && frame != top);
    into->cut = frame < bottom && limit == PLACE_DEPTH;
}

void snapshot_take_interrupted(snapshot *into, const vm_context *context) {
    take(into, context, PLACE_DEPTH, true);
}

void snapshot_take_remote(snapshot *into, const vm_context *context, size_t limit) {
    take(into, context, limit, false);
}

/* A method that sets $~ or $_ has its entry wrapped in an object that holds them. */
static function known(frame_copy *frame) {
    function found = function_known(frame->kind, frame->iseq, frame->entry);
    VALUE wrapper[2];
    if (found || frame->kind != VM_FRAME_METHOD ||
        !read_guarded(wrapper, (const void *)frame->entry, sizeof wrapper) ||
        !vm_is_memo(wrapper[0], VM_MEMO_SVAR))
        return found;
    frame->entry = wrapper[1];
    return function_known(frame->kind, frame->iseq, frame->entry);
}

static int holds_address(struct dl_phdr_info *object, size_t size, void *address) {
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return 1;
    return 0;
}

/* True for an instruction that belongs to no program or library. */
static bool is_generated(uintptr_t address) {
    return address && !dl_iterate_phdr(holds_address, (void *)address);
}

bool snapshot_resolve(snapshot *from, vms_location *stack, size_t *depth) {
    bool complete = true, has_line = false;
    const frame_copy *clause = NULL;
    size_t count = 0;
    if (from->phase)
        stack[count++] = (vms_location){from->phase, VMS_TIER_NATIVE, 0};
    for (frame_copy *frame = from->frames; frame < from->frames + from->depth; frame++) {
        function found = known(frame);
        vms_location here = {function_id(found), function_tier(found), 0};
        if (!found) {
            complete = false;
            here = (vms_location){VMS_FN_UNKNOWN, VMS_TIER_UNKNOWN, 0};
        } else if (frame->kind == VM_FRAME_RESCUE) {
            clause = clause ? clause : frame;
        } else if (function_role_of(found) == ROLE_REGION) {
            here.fn = function_region(frame->iseq);
            here.fn = vms_fn_get(here.fn).kind == VMS_KIND_REGION ? here.fn : 0;
        } else if (here.fn && !function_is_native(found)) {
            const frame_copy *running = clause ? clause : frame;
            here.tier = place_tier(frame->compiled);
            if (here.tier == VMS_TIER_UNKNOWN && !count && is_generated(from->address))
                here.tier = VMS_TIER_JIT;
            here.line = has_line ? 0 : vm_line(running->iseq, running->pc);
            has_line = true;
        }
        if (frame->kind != VM_FRAME_RESCUE)
            clause = NULL;
        if (here.fn)
            stack[count++] = here;
    }
    if (from->cut)
        stack[count++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    *depth = count;
    return complete;
}
