#include "walk.h"

#include "collections.h"
#include "fibers.h"
#include "global_lock.h"
#include "naming.h"
#include "place.h"

#include <string.h>

enum { BLOCK_NESTING_LIMIT = 64, WINDOW_WORDS = 1024 };

/* The three words of an environment, in the order in which they lie. */
typedef struct env_copy {
    VALUE entry, outer, flags;
} env_copy;

/* A piece of a waiting thread's stack. That stack may be unmapped at any moment, and a system call
 * for each frame would be slow. */
typedef struct window {
    const VALUE *start;
    size_t count;
    VALUE words[WINDOW_WORDS];
} window;

typedef struct stack_reader {
    const VALUE *start, *end;
    window *frames, *values; /* NULL for the stack of the running thread. */
} stack_reader;

/* Frames are read upwards, and their environments lie downwards. */
static const VALUE *on_stack(const stack_reader *stack, window *view, const VALUE *from,
                             size_t count) {
    if (!view)
        return from;
    if (from < view->start || from + count > view->start + view->count) {
        size_t before = view == stack->values ? WINDOW_WORDS - count : 0;
        view->start = (size_t)(from - stack->start) > before ? from - before : stack->start;
        view->count = stack->end - view->start;
        view->count = view->count < WINDOW_WORDS ? view->count : WINDOW_WORDS;
        if (!vms_read(view->words, view->start, view->count * sizeof(VALUE))) {
            view->count = 0;
            return NULL;
        }
    }
    return view->words + (from - view->start);
}

/* An environment is on the stack until a Proc or a Binding moves it to the heap. */
static bool read_env(env_copy *into, const VALUE *env, const stack_reader *stack, bool trusted) {
    const VALUE *words = env + VM_ENV_ENTRY;
    if (env >= stack->start + 2 && env < stack->end)
        words = on_stack(stack, stack->values, words, 3);
    else if (!trusted)
        return vms_read(into, words, sizeof *into);
    if (words)
        memcpy(into, words, sizeof *into);
    return words;
}

static bool copy_frame(walked_frame *into, const vm_frame *frame, const stack_reader *stack,
                       bool trusted) {
    env_copy env;
    if (!read_env(&env, frame->env, stack, trusted))
        return false;
    vm_frame_kind kind = vm_kind_of(env.flags);
    if (kind != VM_FRAME_C && RB_SPECIAL_CONST_P(frame->iseq))
        return false;
    /* A JIT leaves `pc` as the last frame here had it, until the method calls something. Loading an
     * extension makes a frame that has none. */
    if (kind == VM_FRAME_OTHER || (kind == VM_FRAME_BODY && !frame->pc))
        return false;
    /* Calling a continuation rewrites the whole stack, so no word on it is sure to be a pointer. */
    for (int left = kind == VM_FRAME_BLOCK || kind == VM_FRAME_EVAL ? BLOCK_NESTING_LIMIT : 0;
         left > 0 && !(env.flags & VM_FLAG_LOCAL); left--) {
        trusted = trusted && vm_kind_of(env.flags) != VM_FRAME_OTHER && (env.outer & 3) == 1;
        if (!read_env(&env, (const VALUE *)(env.outer & ~(VALUE)3), stack, trusted))
            return false;
    }
    *into = (walked_frame){.iseq = frame->iseq,
                           .entry = env.entry,
                           .pc = frame->pc,
                           .kind = kind,
                           .tier = place_tier(frame->jit_return)};
    return true;
}

static void add_phase(vms_walk *walk, vms_fn phase) {
    walked_frame *frames = walk->frames;
    frames[walk->depth++] = (walked_frame){.fn = phase, .tier = VMS_TIER_NATIVE, .is_named = true};
}

/* Gives the receiver of the innermost frame in `self`. */
static bool copy_frames(vms_walk *walk, const vm_context *context, stack_reader *stack,
                        bool heap_stands_still, VALUE *self) {
    const vm_frame *top = context->frame, *frame = top;
    stack->start = context->stack;
    if (!stack->start || (const VALUE *)top < stack->start)
        return true;
    stack->end = stack->start + context->stack_size;
    const vm_frame *bottom = (const vm_frame *)stack->end - 1;
    walked_frame *frames = walk->frames;
    for (; frame < bottom && walk->depth < walk->capacity; frame++) {
        const vm_frame *seen = (const vm_frame *)on_stack(
            stack, stack->frames, (const VALUE *)frame, sizeof *frame / sizeof(VALUE));
        if (!seen)
            return false;
        if (frame == top)
            *self = seen->self;
        /* The thread may be half way through pushing its innermost frame. */
        walk->depth +=
            copy_frame(&frames[walk->depth], seen, stack, heap_stands_still && frame != top);
    }
    walk->is_cut = frame < bottom;
    return true;
}

static bool walk_running(const thread *state, vms_walk *walk) {
    bool has_lock = global_lock_is_held_by(state), collecting = rb_during_gc();
    if (state->in_hook)
        add_phase(walk, VMS_FN_PROFILER);
    else if (has_lock && collecting && !collections_watched())
        add_phase(walk, VMS_FN_GC);
    if (has_lock && !collecting)
        naming_in_handler(walk->address);
    VALUE self;
    size_t fibers_left = walk->capacity;
    for (const vm_context *context = thread_context(state);
         context && !walk->is_cut && fibers_left--; context = thread_calling_fiber(state, context))
        copy_frames(walk, context, &(stack_reader){0}, has_lock && !collecting, &self);
    return true;
}

static ID locking_methods[5];

void walk_init(void) {
    const char *names[] = {"lock", "synchronize", "enter", "mon_enter", "mon_synchronize"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++)
        locking_methods[at] = rb_intern(names[at]);
}

/* Ruby's name for the C structure tells a lock of any subclass, without loading Monitor. */
static bool is_lock(VALUE object) {
    struct RTypedData data;
    const char *name;
    char text[sizeof "monitor"];
    return vms_read(&data, (const void *)object, sizeof data) &&
           (data.basic.flags & RUBY_T_MASK) == RUBY_T_DATA &&
           vms_read(&name, (const void *)((uintptr_t)data.type & ~(uintptr_t)3), sizeof name) &&
           vms_read(text, name, sizeof text) &&
           (memcmp(text, "mutex", sizeof "mutex") == 0 ||
            memcmp(text, "monitor", sizeof "monitor") == 0);
}

static bool takes_a_lock(const walked_frame *innermost, VALUE self) {
    vm_method method;
    if (!vms_read(&method, (const void *)innermost->entry, sizeof method))
        return false;
    for (size_t at = 0; at < sizeof locking_methods / sizeof *locking_methods; at++)
        if (method.called_id == locking_methods[at])
            return is_lock(self);
    return false;
}

static bool copy_waiting_fiber(vms_walk *walk, const vm_context *fiber, VALUE *self) {
    static window frames, values;
    vm_context context;
    frames.count = values.count = 0;
    return vms_read(&context, fiber, sizeof context) &&
           copy_frames(walk, &context, &(stack_reader){.frames = &frames, .values = &values}, false,
                       self);
}

static bool walk_waiting(const thread *state, vms_walk *walk) {
    const vm_context *fiber = thread_context(state);
    VALUE self = Qnil, resumers_self;
    if (!copy_waiting_fiber(walk, fiber, &self))
        return false;
    for (size_t left = walk->capacity; left && !walk->is_cut && fiber != state->outermost_fiber &&
                                       (fiber = vm_fiber_read_resumer(fiber));
         left--)
        if (!copy_waiting_fiber(walk, fiber, &resumers_self))
            return false;
    if (global_lock_is_awaited_by(state))
        walk->state = VMS_STATE_GLOBAL_LOCK;
    else if (walk->depth && takes_a_lock(walk->frames, self))
        walk->state = VMS_STATE_LOCK;
    return true;
}

bool walk_stack(void *unused, vms_thread *recorded, vms_walk *walk) {
    (void)unused;
    const thread *state = vms_thread_data(recorded);
    walk->depth = 0;
    walk->is_cut = false;
    if (!state || !walk->capacity)
        return false;
    if (session.own_work == thread_context(state)) {
        add_phase(walk, VMS_FN_PROFILER);
        return true;
    }
    return walk->registers ? walk_running(state, walk) : walk_waiting(state, walk);
}
