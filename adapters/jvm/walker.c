/* AsyncGetCallTrace would not do: it gives no tiers, cannot walk a thread that waits, and gives up
 * in stubs and at the entry and exit of methods.
 *
 * This reads only the thread's stack, between its bounds, and the code heaps. So wrong registers
 * can lead it astray, but never make it fault. Where the innermost frame is incomplete, it tries
 * the places where a return address may be, and keeps the first from which the stack ends properly.
 */
#include "walker.h"

#include "../../src/processor/hotspot.h"
#include "code_heap.h"
#include "collections.h"
#include "safe_reader.h"

enum { WORD = sizeof(uintptr_t), LONGEST_METHOD = 65536, MOST_NATIVE_FRAMES = 32, MOST_TRIES = 48 };

typedef struct frame_registers {
    uintptr_t pc, sp, fp;
} frame_registers;

typedef struct stack_walk {
    vms_walk *result;
    uintptr_t low, high; /* The part of the stack that is in use. */
    safe_reader *reader; /* For another thread's stack, which may be unmapped meanwhile. */
} stack_walk;

typedef enum walk_end {
    WALK_GOES_ON,
    WALK_WHOLE,
    WALK_AT_STUB, /* Frames were found, and then a stub that has no way past it. */
    WALK_LOST
} walk_end;

/* 0 outside the stack. Other frames' padding may be poisoned. */
__attribute__((no_sanitize("address"))) static uintptr_t slot(const stack_walk *walk,
                                                              uintptr_t base, intptr_t index) {
    uintptr_t address = base + (uintptr_t)index * WORD;
    if (address < walk->low || address >= walk->high || address % WORD)
        return 0;
    return walk->reader ? safe_read_word(walk->reader, address) : FIELD(uintptr_t, address, 0);
}

static walk_end add_frame(stack_walk *walk, raw_frame frame) {
    vms_walk *result = walk->result;
    result->is_cut = result->depth == result->capacity;
    if (result->is_cut)
        return WALK_WHOLE;
    ((raw_frame *)result->frames)[result->depth++] = frame;
    return WALK_GOES_ON;
}

static void add_phase(stack_walk *walk, vms_fn phase) {
    add_frame(walk, (raw_frame){.code = phase, .kind = FRAME_PHASE});
}

static frame_registers caller_by_size(const stack_walk *walk, uintptr_t sp, intptr_t words) {
    sp += (uintptr_t)words * WORD;
    return (frame_registers){slot(walk, sp, -1), sp, slot(walk, sp, -2)};
}

static frame_registers caller_by_pointer(const stack_walk *walk, uintptr_t fp) {
    return caller_by_size(walk, fp, SLOT_RETURN + 1);
}

static frame_registers at_anchor(const stack_walk *walk, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return (frame_registers){pc ? pc : slot(walk, sp, -1), sp, fp};
}

static walk_end leave_interpreted(stack_walk *walk, frame_registers *at) {
    uintptr_t fp = at->fp, method = slot(walk, fp, SLOT_METHOD);
    if (!method || method % WORD || fp < at->sp || fp - at->sp < (size_t)-SLOT_BYTECODE * WORD)
        return WALK_LOST;
    *at = caller_by_pointer(walk, fp);
    /* The callee has stretched its caller's frame, to make room for its locals. */
    at->sp = slot(walk, fp, SLOT_CALLER_SP);
    if (at->sp <= fp)
        return WALK_LOST;
    return add_frame(walk,
                     (raw_frame){method, slot(walk, fp, SLOT_BYTECODE), 0, FRAME_INTERPRETED});
}

/* Native code has called Java, and has kept the place where Java last called native code. */
static walk_end leave_entry(const stack_walk *walk, frame_registers *at) {
    uintptr_t wrapper = slot(walk, at->fp, SLOT_CALL_WRAPPER);
    uintptr_t anchor = wrapper + layout.anchor.in_call_wrapper;
    if (at->fp < at->sp || wrapper <= at->fp || wrapper >= walk->high)
        return WALK_LOST;
    *at = at_anchor(walk, slot(walk, anchor + layout.anchor.pc, 0),
                    slot(walk, anchor + layout.anchor.sp, 0),
                    slot(walk, anchor + layout.anchor.fp, 0));
    return at->sp ? WALK_GOES_ON : WALK_WHOLE;
}

static walk_end add_compiled(stack_walk *walk, uintptr_t blob, uintptr_t pc) {
    return add_frame(walk, (raw_frame){blob, pc, (int32_t)blob_compile_id(blob), FRAME_COMPILED});
}

static walk_end leave_compiled(stack_walk *walk, uintptr_t blob, frame_registers *at) {
    uintptr_t pc = at->pc;
    /* A frame that is to be deoptimised returns to a handler, and has its place in a slot. */
    if (pc == blob_address(blob, layout.nmethod.deopt_handler) ||
        pc == blob_address(blob, layout.nmethod.deopt_handle_handler))
        pc = slot(walk, at->sp + FIELD(int32_t, blob, layout.nmethod.original_pc), 0);
    *at = caller_by_size(walk, at->sp, FIELD(int32_t, blob, layout.blob.frame_size));
    return add_compiled(walk, blob, pc);
}

static walk_end leave_frame(stack_walk *walk, frame_registers *at) {
    if (code_is_entry_return(at->pc))
        return leave_entry(walk, at);
    if (code_is_interpreter(at->pc))
        return leave_interpreted(walk, at);
    uintptr_t blob = code_blob_at(at->pc);
    if (!blob)
        return WALK_LOST;
    if (blob_is_method(blob))
        return leave_compiled(walk, blob, at);
    int32_t words = FIELD(int32_t, blob, layout.blob.frame_size);
    /* A virtual thread's outer frames may still be in the heap, behind such a stub. So may the
     * callers of a foreign function's call back into Java. */
    if (words <= 0)
        return walk->result->depth ? WALK_AT_STUB : WALK_LOST;
    *at = caller_by_size(walk, at->sp, words);
    return WALK_GOES_ON;
}

/* Walks from a frame that is fully built. Adds nothing unless the frames lead to a proper end. */
static bool walk_from(stack_walk *walk, frame_registers at) {
    size_t start = walk->result->depth;
    walk_end end = WALK_GOES_ON;
    for (uintptr_t before = 0; end == WALK_GOES_ON;) {
        bool has_risen = at.sp > before && at.sp < walk->high;
        before = at.sp;
        end = has_risen ? leave_frame(walk, &at) : WALK_LOST;
    }
    if (end == WALK_AT_STUB && walk->result->depth > start)
        add_phase(walk, VMS_FN_TRUNCATED);
    else if (end != WALK_WHOLE)
        walk->result->depth = start;
    return end == WALK_WHOLE || walk->result->depth > start;
}

/* Takes the word `index` of the stack for a return address. The frame pointer is then still in its
 * register, or was pushed just after. */
static bool walk_from_slot(stack_walk *walk, const frame_registers *top, intptr_t index) {
    frame_registers caller = caller_by_size(walk, top->sp, index + 1);
    return code_heap_contains(caller.pc) &&
           ((index && walk_from(walk, caller)) ||
            walk_from(walk, (frame_registers){caller.pc, caller.sp, top->fp}));
}

static bool search_for_caller(stack_walk *walk, const frame_registers *top) {
    for (intptr_t index = 0; index < MOST_TRIES; index++)
        if (walk_from_slot(walk, top, index))
            return true;
    return false;
}

/* Walks a thread that was interrupted in a stub, or in native code that Java has called without
 * telling the VM. */
static bool walk_from_leaf(stack_walk *walk, const frame_registers *top) {
    if (walk_from_slot(walk, top, 0) ||
        (slot(walk, top->sp, 0) == top->fp && walk_from_slot(walk, top, 1)))
        return true;
    frame_registers at = *top;
    for (int i = 0; i < MOST_NATIVE_FRAMES && at.fp >= at.sp && at.fp < walk->high; i++) {
        at = caller_by_pointer(walk, at.fp);
        if (code_heap_contains(at.pc) && walk_from(walk, at))
            return true;
    }
    return search_for_caller(walk, top);
}

/* A frame's unused slots hold the return addresses of earlier calls, and some of those lead to a
 * proper end. So the likely slots come first, and the others are not searched. */
static bool walk_from_compiled(stack_walk *walk, uintptr_t blob, const frame_registers *top) {
    enum { MOST_PUSHED = 4 }; /* By an intrinsic, on top of the frame. */
    const volatile uint8_t *code = (const uint8_t *)top->pc;
    int32_t words = FIELD(int32_t, blob, layout.blob.frame_size);
    bool is_entering = top->pc < blob_address(blob, layout.blob.code) +
                                     FIELD(int16_t, blob, layout.blob.frame_complete);
    bool is_complete = !is_entering && words > 0 && !is_leaving(code);
    if (is_complete && walk_from(walk, *top))
        return true;
    /* The first place in its debug information may be that of an inlined method. */
    add_compiled(walk, blob, is_entering ? 0 : top->pc);
    for (intptr_t pushed = 1; is_complete && pushed <= MOST_PUSHED; pushed++)
        if (walk_from_slot(walk, top, words - 1 + pushed))
            return true;
    if (is_entering && words > 0 && has_made_room(code) &&
        walk_from(walk, (frame_registers){slot(walk, top->sp, words - 1),
                                          top->sp + (uintptr_t)words * WORD, top->fp}))
        return true;
    if (!walk_from_slot(walk, top, 0) && !walk_from_slot(walk, top, 1))
        add_phase(walk, VMS_FN_TRUNCATED);
    return true;
}

/* Until the interpreter has built a frame, the frame pointer is some caller's. */
static bool walk_from_interpreter(stack_walk *walk, const frame_registers *top,
                                  uintptr_t bytecode) {
    if (!walk_from(walk, *top))
        return search_for_caller(walk, top);
    raw_frame *running = walk->result->frames;
    if (walk->result->depth && bytecode - running->position + LONGEST_METHOD < 2 * LONGEST_METHOD)
        running->detail = (int32_t)(bytecode - running->position);
    return true;
}

static bool walk_from_registers(stack_walk *walk, const ucontext_t *registers) {
    vms__machine_state state = vms__machine_state_of(registers);
    frame_registers top = {state.pc, state.sp, state.fp};
    if (code_is_interpreter(top.pc))
        return walk_from_interpreter(walk, &top, bytecode_register(registers));
    uintptr_t blob = code_blob_at(top.pc);
    if (blob && blob_is_method(blob))
        return walk_from_compiled(walk, blob, &top);
    return walk_from_leaf(walk, &top);
}

static uintptr_t thread_word(const stack_walk *walk, uintptr_t java_thread, size_t field) {
    return walk->reader ? safe_read_word(walk->reader, java_thread + field)
                        : FIELD(uintptr_t, java_thread, field);
}

/* Where the thread last left Java for the VM or a native method. `sp` is 0 if it has not. */
static frame_registers last_java_frame(const stack_walk *walk, uintptr_t java_thread) {
    uintptr_t anchor = java_thread + layout.thread.anchor;
    return at_anchor(walk, thread_word(walk, anchor, layout.anchor.pc),
                     thread_word(walk, anchor, layout.anchor.sp),
                     thread_word(walk, anchor, layout.anchor.fp));
}

static bool walk_running(const jvm_thread *thread, uintptr_t java_thread, vms_walk *result) {
    const ucontext_t *registers = result->registers;
    stack_walk walk = {result, vms__machine_state_of(registers).sp, thread->stack_high, NULL};
    /* A thread that is ending has freed its JavaThread. */
    if (walk.low < thread->stack_low || walk.low >= walk.high || !threads_is_current(java_thread))
        return false;
    frame_registers last = last_java_frame(&walk, java_thread);
    bool is_in_java = FIELD(int, java_thread, layout.thread.state) == layout.thread.java_state;
    if (last.sp && walk_from(&walk, last))
        return true;
    if (is_in_java)
        return walk_from_registers(&walk, registers);
    add_phase(&walk, threads_vm_phase());
    return true;
}

void walker_step_back(vms_walk *result) {
    raw_frame *innermost = result->frames;
    if (result->depth && innermost->kind == FRAME_INTERPRETED)
        innermost->detail = -1;
}

static bool walk_waiting(const jvm_thread *thread, uintptr_t java_thread, vms_walk *result) {
    safe_reader reader;
    safe_reader_reset(&reader);
    stack_walk walk = {result, thread->stack_low, thread->stack_high, &reader};
    int state = (int)safe_read_number(&reader, java_thread + layout.thread.state, sizeof state);
    if (thread_word(&walk, java_thread, layout.thread.pending_monitor))
        result->state = VMS_STATE_LOCK;
    frame_registers last = last_java_frame(&walk, java_thread);
    if (!last.sp)
        return state != layout.thread.java_state;
    if (state == layout.thread.blocked_state && result->state != VMS_STATE_LOCK)
        add_frame(&walk,
                  (raw_frame){.code = collections_is_pause() ? VMS_FN_GC : threads_vm_phase(),
                              .kind = FRAME_HELD});
    if (!walk_from(&walk, last) || reader.has_failed)
        return false;
    if (result->state == VMS_STATE_LOCK)
        walker_step_back(result);
    return true;
}

bool walker_sample(void *context, vms_thread *recorded, vms_walk *result) {
    (void)context;
    const jvm_thread *thread = vms_thread_data(recorded);
    if (!thread)
        return false;
    uintptr_t java_thread = __atomic_load_n(&thread->java_thread, __ATOMIC_ACQUIRE);
    if (java_thread)
        return result->registers ? walk_running(thread, java_thread, result)
                                 : walk_waiting(thread, java_thread, result);
    vms_fn phase = thread->runs_pauses && collections_is_pause() ? VMS_FN_GC : thread->phase;
    if (result->registers)
        add_phase(&(stack_walk){.result = result}, phase);
    return phase != 0;
}

void walker_walk_own(const jvm_thread *thread, vms_walk *result) {
    stack_walk walk = {result, (uintptr_t)__builtin_frame_address(0), thread->stack_high, NULL};
    result->depth = 0;
    result->is_cut = false;
    if (!thread->java_thread || walk.low < thread->stack_low)
        return;
    frame_registers last = last_java_frame(&walk, thread->java_thread);
    if (last.sp && !walk_from(&walk, last))
        add_phase(&walk, VMS_FN_UNKNOWN);
}
