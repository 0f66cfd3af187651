#include "walk.h"

#include <stdlib.h>
#include <string.h>

#include "codes.h"
#include "specialisations.h"
#include "walk_guard.h"

/* A walk gives up after this many frames that it does not show, in case they form a cycle. */
enum { MOST_HIDDEN_FRAMES = 20000, USUAL_DEPTH = 256, DEEPEST_EVENT = 1 << 18 };

typedef struct walker {
    const moar_thread *thread;
    const MVMThreadContext *tc;
    vms_walk *walk;
    bool is_foreign; /* The thread may wake and change its stack, so any pointer may be stale. */
    known_place *places; /* NULL for a sample, and for code that is not instrumented. */
    bool has_failed;
    uint32_t natives_left;
    size_t calls_left; /* The open calls that the walk has yet to pass. 0 unless it may stop at one
                          whose callers the recorder has. */
    size_t kept;       /* How many frames lie under the open call at which the walk has stopped. */
} walker;

static inline void copy(walker *w, void *into, const void *from, size_t size) {
    if (!w->is_foreign) {
        memcpy(into, from, size);
    } else if (!vms_read(into, from, size)) {
        memset(into, 0, size);
        w->has_failed = true;
    }
}

static inline void *find_record(walker *w, tag_table *table, const uint32_t *tag_address) {
    uint32_t tag;
    copy(w, &tag, tag_address, sizeof tag);
    return tags_find(table, tag);
}

static inline uintptr_t follow(walker *w, const void *pointer) {
    uintptr_t value = 0;
    if (pointer)
        copy(w, &value, pointer, sizeof value);
    return value;
}

static inline void push(walker *w, vms_fn fn, vms_tier tier, uint32_t line) {
    vms_walk *walk = w->walk;
    /* The compiler is one phase, whatever it calls. */
    if (fn == session.compile_phase) {
        walk->depth = 0;
        tier = VMS_TIER_INTERP;
        line = 0;
    }
    if (fn && walk->depth == walk->capacity)
        walk->is_cut = true;
    else if (fn)
        ((vms_location *)walk->frames)[walk->depth++] = (vms_location){fn, tier, line};
}

/* The address at which a frame goes on: just past the instruction that it is in. */
static inline uintptr_t resume_address(walker *w, const MVMThreadContext *tc, const MVMFrame *frame,
                                       const specialisation *special, bool is_top) {
    if (!special || !special->is_compiled)
        return is_top ? follow(w, tc->interp_cur_op) : (uintptr_t)frame->return_address;
    if (is_top && w->walk->address - special->start < special->size)
        return w->walk->address + 1;
    uintptr_t in_helper = is_top ? follow(w, tc->jit_return_address) : 0;
    return in_helper - special->start < special->size ? in_helper
                                                      : (uintptr_t)frame->jit_entry_label;
}

static void push_specialised(walker *w, vms_fn fn, const specialisation *special,
                             uintptr_t address) {
    vms_tier tier = special->is_compiled ? VMS_TIER_JIT : VMS_TIER_SPEC;
    /* Between two frames, the interpreter's position is still that of the other. */
    if (address - special->start > special->size) {
        push(w, fn, tier, 0);
        return;
    }
    uint32_t offset = specialisation_offset(special, address - (address > special->start));
    uint32_t line = specialisation_line(special, offset);
    for (uint32_t i = 0; (i = specialisation_inline_at(special, i, offset)) < special->inline_count;
         i++) {
        const inlined_code *inner = &special->inlines[i];
        push(w, inner->fn, special->is_compiled ? VMS_TIER_JIT_INLINED : VMS_TIER_SPEC_INLINED,
             line);
        line = inner->call_line;
    }
    push(w, fn, tier, line);
}

static void push_native(walker *w, frame_identity caller) {
    const native_call *call = w->natives_left ? &w->thread->natives[w->natives_left - 1] : NULL;
    if (call && call->caller == caller) {
        push(w, call->fn, VMS_TIER_NATIVE, 0);
        w->natives_left--;
    }
}

__attribute__((noinline)) static void push_frame(walker *w, const MVMFrame *frame, bool is_top) {
    const code *routine = find_record(w, &codes, tag_of_frame(frame->static_info));
    const MVMSpeshCandidate *candidate = frame->spesh_cand;
    const specialisation *special =
        candidate ? find_record(w, &specialisations, tag_of_candidate(candidate)) : NULL;
    uintptr_t address = resume_address(w, w->tc, frame, special, is_top);
    if (!routine) {
        push(w, VMS_FN_UNKNOWN, VMS_TIER_UNKNOWN, 0);
    } else if (special) {
        push_specialised(w, routine->fn, special, address);
    } else {
        uintptr_t offset = address - (uintptr_t)routine->bytecode;
        bool has_line = routine->fn && offset <= routine->bytecode_size;
        push(w, routine->fn, candidate ? VMS_TIER_UNKNOWN : VMS_TIER_INTERP,
             has_line ? code_line(routine, (uint32_t)offset - (offset > 0)) : 0);
    }
    if (is_top && routine && routine->awaits_work)
        w->walk->state = VMS_STATE_IDLE;
}

/* Fills `place` from the frame. False if that stands for too many inlined calls to be kept. */
__attribute__((noinline)) static bool learn_place(const walker *w, known_place *place,
                                                  const MVMFrame *frame, bool is_top) {
    *place = (known_place){0};
    vms_walk own = {.frames = place->frames, .capacity = FRAMES_OF_KNOWN_PLACE};
    push_frame(&(walker){.tc = w->tc, .walk = &own}, frame, is_top);
    return !own.is_cut;
}

/* Allocations come from the same few places, millions of times a second. Unlike a sample, an event
 * never falls between two frames, so the VM's own idea of the position can be trusted. */
static inline void push_known_frame(walker *w, const MVMFrame *frame, bool is_top) {
    const MVMThreadContext *tc = w->tc;
    const void *at;
    if (frame->spesh_cand && frame->spesh_cand->body.jitcode)
        at = is_top && tc->jit_return_address ? *tc->jit_return_address : frame->jit_entry_label;
    else
        at = is_top && tc->interp_cur_op ? *tc->interp_cur_op : frame->return_address;
    uintptr_t address = (uintptr_t)at;
    known_place *place = &w->places[(address ^ address >> 10) % KNOWN_PLACES];
    if (VMS_UNLIKELY(place->address != address || place->routine != frame->static_info)) {
        if (!learn_place(w, place, frame, is_top)) {
            push_frame(w, frame, is_top);
            return;
        }
        place->address = address;
        place->routine = frame->static_info;
    }
    for (size_t i = 0; i < FRAMES_OF_KNOWN_PLACE && place->frames[i].fn; i++)
        push(w, place->frames[i].fn, place->frames[i].tier, place->frames[i].line);
}

/* True if the recorder already has the frames under the one that has just been pushed. If not, that
 * frame's `told` holds its depth from the top until count_told_from_bottom corrects it. */
static inline bool has_been_told(walker *w, frame_identity frame) {
    size_t first = thread_first_call_in(w->thread, w->calls_left, frame);
    if (first == w->calls_left)
        return false;
    open_call *call = &w->thread->calls[first];
    if (call->told) {
        w->kept = call->told - 1;
        return true;
    }
    call->told = (uint32_t)w->walk->depth + 1;
    w->calls_left = first;
    return false;
}

/* Inlined, so that the copy for events loses all that only a sample needs. */
__attribute__((always_inline)) static inline bool walk_frames(walker *w) {
    uint32_t natives = w->thread->native_count;
    w->natives_left = natives < MOST_NESTED_NATIVES ? natives : MOST_NESTED_NATIVES;
    w->tc = w->thread->tc;
    const MVMFrame *next = w->tc ? w->tc->cur_frame : NULL;
    for (size_t seen = 0; next && !w->walk->is_cut; seen++) {
        MVMFrame own_copy;
        if (w->is_foreign) {
            copy(w, &own_copy, next, sizeof own_copy);
            next = &own_copy;
        }
        if (w->has_failed || !next->static_info || seen > w->walk->depth + MOST_HIDDEN_FRAMES)
            return false;
        push_native(w, next->work);
        if (w->places)
            push_known_frame(w, next, seen == 0);
        else
            push_frame(w, next, seen == 0);
        if (w->calls_left && has_been_told(w, next->work))
            break;
        next = next->caller;
    }
    return !w->has_failed;
}

/* True if the thread has told the VM that it is blocked. A collection waits for every other thread,
 * but may begin without this one. */
static bool is_marked_blocked(MVMThreadContext *tc) {
    uintptr_t status = MVM_load(&tc->gc_status) & MVMGCSTATUS_MASK;
    return status != MVMGCStatus_NONE && status != MVMGCStatus_INTERRUPT;
}

bool walk_stack(void *context, vms_thread *recorded, vms_walk *walk) {
    (void)context;
    const moar_thread *thread = vms_thread_data(recorded);
    walker w = {.thread = thread, .walk = walk, .is_foreign = !walk->registers};
    if (thread->is_collecting) {
        push(&w, VMS_FN_GC, VMS_TIER_INTERP, 0);
        return true;
    }
    if (!thread->tc) {
        if (thread->is_specialiser && session.instance->spesh_working)
            push(&w, VMS_FN_COMPILE, VMS_TIER_INTERP, 0);
        return true;
    }
    if (thread->tc == session.instance->main_thread && !session.has_started) {
        push(&w, session.start_phase, VMS_TIER_INTERP, 0);
        return true;
    }
    if (!w.is_foreign && !is_marked_blocked(thread->tc))
        return walk_frames(&w);
    walk_guard_enter();
    bool is_whole = walk_frames(&w);
    walk_guard_leave();
    return is_whole;
}

static bool grow_stack(moar_thread *thread) {
    size_t capacity = thread->stack_capacity ? 4 * thread->stack_capacity : USUAL_DEPTH;
    vms_location *stack =
        capacity <= DEEPEST_EVENT ? realloc(thread->stack, capacity * sizeof *stack) : NULL;
    if (stack) {
        thread->stack = stack;
        thread->stack_capacity = capacity;
    }
    return stack;
}

static void forget_told(moar_thread *thread, size_t from) {
    for (size_t i = from; i < thread->call_count; i++)
        thread->calls[i].told = 0;
}

static void count_told_from_bottom(moar_thread *thread, const walker *w) {
    /* The frames of the compiler have been left out. */
    if (thread->stack[0].fn == session.compile_phase) {
        forget_told(thread, w->calls_left);
        return;
    }
    for (size_t i = w->calls_left; i < thread->call_count; i++)
        if (thread->calls[i].told)
            thread->calls[i].told =
                (uint32_t)(w->kept + w->walk->depth + 2 - thread->calls[i].told);
}

/* Walks at most `wanted` frames into the thread's own buffer. */
__attribute__((flatten)) static bool walk_own(moar_thread *thread, walker *w, size_t wanted,
                                              size_t calls) {
    vms_walk *walk = w->walk;
    for (;;) {
        size_t capacity = wanted < thread->stack_capacity ? wanted : thread->stack_capacity;
        *walk = (vms_walk){.frames = thread->stack, .capacity = capacity};
        *w =
            (walker){.thread = thread, .walk = walk, .places = thread->places, .calls_left = calls};
        bool has_frames = walk_frames(w) && walk->depth;
        if (calls && (!has_frames || walk->is_cut))
            forget_told(thread, w->calls_left);
        if (!walk->is_cut || capacity == wanted || !grow_stack(thread))
            return has_frames;
    }
}

/* Without calls the recorder needs the whole stack, but keeps the part that has not changed. */
static bool locate_whole(moar_thread *thread, walker *w) {
    while (walk_own(thread, w, SIZE_MAX, thread->call_count)) {
        if (w->walk->is_cut)
            thread->stack[w->walk->depth - 1] = (vms_location){.fn = VMS_FN_TRUNCATED};
        bool is_located =
            vms_locate_above(thread->recorded, w->kept, thread->stack, w->walk->depth);
        if (is_located && !w->walk->is_cut)
            count_told_from_bottom(thread, w);
        else
            forget_told(thread, 0);
        if (is_located)
            return true;
    }
    return false;
}

/* New code may lie where freed code did. */
static inline void refresh_places(moar_thread *thread) {
    const size_t size = KNOWN_PLACES * sizeof(known_place);
    if (!session.is_instrumented || (thread->places && thread->places_epoch == codes_freed))
        return;
    thread->places_epoch = codes_freed;
    if (!thread->places)
        thread->places = aligned_alloc(sizeof(known_place), size);
    if (thread->places)
        memset(thread->places, 0, size);
}

vms_location walk_locate(moar_thread *thread) {
    bool has_place = thread->tc && !thread->is_starting && !thread->is_compiling;
    size_t wanted = has_place ? vms_locate_depth(thread->recorded) : 0;
    refresh_places(thread);
    vms_walk walk;
    walker w = {.walk = &walk};
    if (wanted == SIZE_MAX)
        return locate_whole(thread, &w) ? thread->stack[0] : (vms_location){0};
    if (!wanted || !walk_own(thread, &w, wanted, 0))
        return (vms_location){0};
    vms_locate(thread->recorded, thread->stack, walk.depth);
    return thread->stack[0];
}

uint32_t walk_locate_object(moar_thread *thread, bool is_replaced) {
    if (!session_records(VMS_RECORD_CALLS) || thread->is_compiling)
        return walk_locate(thread).line;
    refresh_places(thread);
    size_t wanted = is_replaced ? 1 : vms_locate_depth(thread->recorded);
    vms_walk walk;
    if (!wanted || !walk_own(thread, &(walker){.walk = &walk}, wanted, 0))
        return 0;
    uint32_t line = thread->stack[0].line;
    for (size_t i = 0; i < walk.depth; i++)
        thread->stack[i].line *= !code_is_built_in(thread->stack[i].fn);
    if (!is_replaced)
        vms_locate(thread->recorded, thread->stack, walk.depth);
    return line;
}

size_t walk_open_inlines(const MVMThreadContext *tc) {
    const specialisation *special = specialisation_of(tc->cur_frame->spesh_cand);
    if (!special)
        return 0;
    walker w = {.walk = &(vms_walk){0}};
    uint32_t offset =
        specialisation_offset(special, resume_address(&w, tc, tc->cur_frame, special, true));
    size_t count = 0;
    /* An inline that starts right here has not been entered yet. */
    for (uint32_t i = 0; i < special->inline_count; i++)
        count += special->inlines[i].fn && offset > special->inlines[i].start &&
                 offset < special->inlines[i].end;
    return count;
}
