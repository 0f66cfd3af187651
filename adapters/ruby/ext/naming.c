#include "naming.h"

#include "chores.h"
#include "compiled.h"
#include "functions.h"
#include "global_lock.h"
#include "headroom.h"
#include "overflow.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    WANTED_LIMIT = 1 << 16,
    /* A young worker meets new code all the time, and a signal may end it with no job to follow. */
    FIRST_REQUEST_GAP_NS = 1000 * 1000,
    /* A signal's default action leaves the frames that are still wanted without names. So jobs come
     * often, unless there is compiled code, which each of them sends back to the interpreter. */
    REQUEST_GAP_NS = 8 * 1000 * 1000,
    REQUEST_GAP_WITH_JIT_NS = 50 * 1000 * 1000,
    /* If no sample lands in generated code for this long, a job has little to slow down. */
    COMPILED_PATIENCE_NS = 400 * 1000 * 1000
};

/* The frames that await a name, and those that turned out to be torn. Both maps are keyed by key_of
 * and a frame's entry, and guarded by cache_lock. A wanted frame's value is its kind, with any id
 * that was reserved for it in the upper half. */
static vms_map wanted, rejected;

static _Atomic uint64_t last_request_ns, request_gap_ns = REQUEST_GAP_NS;
static _Atomic uint64_t wanted_since_ns; /* 0 while no frame is wanted. */

/* The wanted frames that are being named. Guarded by the global lock. */
static struct {
    vms_map_entry *frames;
    size_t count;
    VALUE holder; /* A Ruby object whose marking keeps these frames' code alive. */
} batch;

static uintptr_t key_of(const walked_frame *frame) {
    return frame->kind == VM_FRAME_C ? (uintptr_t)Qtrue : frame->iseq;
}

/* A copied word may be stale, so it is marked as conservatively as the machine stack. */
static bool mark_frame(void *unused, vms_map_entry *frame) {
    (void)unused;
    rb_gc_mark_maybe(frame->key);
    rb_gc_mark_maybe(frame->subkey);
    return true;
}

static void mark_batch(void *unused) {
    for (size_t at = 0; at < batch.count; at++)
        mark_frame(unused, &batch.frames[at]);
}

void naming_init(void) {
    static const rb_data_type_t type = {.wrap_struct_name = "vmscope/naming",
                                        .function = {.dmark = mark_batch}};
    batch.holder = TypedData_Wrap_Struct(0, &type, &batch);
    rb_gc_register_mark_object(batch.holder);
}

void naming_after_fork(void) { request_gap_ns = FIRST_REQUEST_GAP_NS; }

void naming_before_collection(void) {
    vms_samples_name(session.recording);
    cache_lock();
    vms_map_visit(&wanted, mark_frame, NULL);
    cache_unlock();
}

static bool move_to_batch(void *unused, vms_map_entry *frame) {
    (void)unused;
    batch.frames[batch.count++] = *frame;
    return false;
}

static void note_alive(VALUE object, void *alive) {
    if (!vm_is_garbage(object))
        vms_map_put(alive, object, 0, 1);
}

static function name_if_sound(const vms_map_entry *frame, const vms_map *alive) {
    vm_frame_kind kind = (uint32_t)frame->value;
    VALUE iseq = frame->key, entry = frame->subkey;
    if (entry && !vms_map_get(alive, entry, 0))
        return 0;
    if (kind != VM_FRAME_C &&
        !(vms_map_get(alive, iseq, 0) && vm_is_memo(RBASIC(iseq)->flags, VM_MEMO_ISEQ)))
        return 0;
    if (function_is_by_method(kind) && !vm_method_in(entry))
        return 0;
    return function_of_code(kind, iseq, entry);
}

/* Needs the global lock. False if nothing was wanted. */
static bool name_wanted_frames(void) {
    cache_lock();
    vms_map_clear(&rejected);
    batch.frames = wanted.count ? malloc(wanted.count * sizeof *batch.frames) : NULL;
    if (batch.frames) {
        vms_map_visit(&wanted, move_to_batch, NULL);
        wanted_since_ns = 0;
    }
    cache_unlock();
    if (!batch.frames)
        return false;
    /* Ruby reports only those of the marked words that are objects in its heap. */
    vms_map alive = {0};
    rb_objspace_reachable_objects_from(batch.holder, note_alive, &alive);
    for (const vms_map_entry *frame = batch.frames; frame < batch.frames + batch.count; frame++) {
        function found = name_if_sound(frame, &alive);
        if (!found) {
            cache_lock();
            vms_map_put(&rejected, frame->key, frame->subkey, 1);
            cache_unlock();
        } else if (frame->value >> 32 && function_id(found)) {
            vms_fn_info info = vms_fn_get(function_id(found));
            vms_fn_describe(frame->value >> 32, info.name, info.file, info.line);
        }
    }
    vms_map_clear(&alive);
    batch.count = 0;
    free(batch.frames);
    return true;
}

void naming_before_waiting(void) {
    if (wanted_since_ns)
        name_wanted_frames();
}

static void name_on_spare_stack(const void *unused) {
    (void)unused;
    name_wanted_frames();
}

/* A thread that was interrupted in generated code is inside neither malloc, the VM's own functions
 * nor ours, and holds no lock but the global one. So its signal handler may do what it could. */
void naming_in_handler(uintptr_t address) {
    if (wanted_since_ns && !session.ractors && compiled_holds(address) &&
        overflow_handler_is_in_place())
        headroom_call_on_spare(name_on_spare_stack, NULL);
}

void naming_catch_up(void) {
    last_request_ns = vms_now_ns();
    vms_samples_name(session.recording);
    if (name_wanted_frames())
        vms_samples_name(session.recording);
}

/* A method that sets $~ or $_ has its entry wrapped in an object that holds them. */
static function known(walked_frame *frame) {
    function found = function_known(frame->kind, frame->iseq, frame->entry);
    VALUE wrapper[2];
    if (found || frame->kind != VM_FRAME_METHOD ||
        !vms_read(wrapper, (const void *)frame->entry, sizeof wrapper) ||
        !vm_is_memo(wrapper[0], VM_MEMO_SVAR))
        return found;
    frame->entry = wrapper[1];
    return function_known(frame->kind, frame->iseq, frame->entry);
}

static void set_name(walked_frame *frame, vms_fn fn, uint32_t line) {
    frame->fn = fn;
    frame->line = line;
    frame->is_named = true;
}

/* At the last chance a frame gets an id, whose name follows once the global lock can be had. The
 * innermost frame may be torn, and the code of the others has been kept alive since the walk. */
static void want(walked_frame *frame, bool is_last_chance, bool is_innermost) {
    uint64_t value = vms_map_get(&wanted, key_of(frame), frame->entry);
    bool fits = value || wanted.count < WANTED_LIMIT;
    vms_fn reserved = value >> 32;
    if (is_last_chance && fits && !reserved && frame->kind != VM_FRAME_RESCUE) {
        reserved = vms_fn_reserve(frame->kind == VM_FRAME_C ? VMS_KIND_NATIVE : VMS_KIND_SCRIPT);
        vms_fn_describe(reserved, "(unknown)", NULL, 0);
    }
    if (fits &&
        vms_map_put(&wanted, key_of(frame), frame->entry, (uint64_t)reserved << 32 | frame->kind) &&
        !wanted_since_ns)
        wanted_since_ns = vms_now_ns();
    if (!is_last_chance)
        return;
    if (!fits)
        vms_loss(session.recording, "frames of samples, past 65,536 that waited for a name", 1);
    if (frame->kind == VM_FRAME_C)
        frame->tier = VMS_TIER_NATIVE;
    bool has_line = fits && !is_innermost && frame->kind != VM_FRAME_C;
    set_name(frame, fits ? reserved : VMS_FN_UNKNOWN,
             has_line ? vm_line_if_sound(frame->iseq, frame->pc) : 0);
}

/* The result is kept in the frame, since its code may be freed before the sample is asked for
 * again. */
static void name_frame(walked_frame *frame, bool is_last_chance, bool is_innermost) {
    uintptr_t body = frame->kind == VM_FRAME_C ? 0 : function_body(frame->iseq);
    function found = body || frame->kind == VM_FRAME_C ? known(frame) : 0;
    if (!found && vms_map_get(&rejected, key_of(frame), frame->entry)) {
        set_name(frame, 0, 0);
    } else if (!found) {
        want(frame, is_last_chance, is_innermost);
    } else if (function_is_native(found)) {
        frame->tier = VMS_TIER_NATIVE;
        set_name(frame, function_id(found), 0);
    } else {
        set_name(frame, function_id(found), body ? vm_line_in_body(body, frame->pc) : 0);
    }
}

static bool name_frames(vms_naming *naming, bool is_last_chance) {
    walked_frame *frames = naming->frames;
    bool complete = true;
    cache_lock();
    for (walked_frame *frame = frames; frame < frames + naming->depth; frame++) {
        if (!frame->is_named)
            name_frame(frame, is_last_chance, frame == frames || !frame[-1].kind);
        complete = complete && frame->is_named;
    }
    cache_unlock();
    return complete;
}

static void fill_stack(vms_naming *naming) {
    const walked_frame *frames = naming->frames, *clause = NULL;
    naming->stack_depth = 0;
    for (const walked_frame *frame = frames; frame < frames + naming->depth; frame++) {
        if (frame->kind == VM_FRAME_RESCUE) {
            clause = clause ? clause : frame;
            continue;
        }
        uint32_t line = clause && frame->tier != VMS_TIER_NATIVE ? clause->line : frame->line;
        if (frame->fn)
            naming->stack[naming->stack_depth++] = (vms_location){frame->fn, frame->tier, line};
        clause = NULL;
    }
}

static void request_names_now_and_then(void) {
    uint64_t since_ns = wanted_since_ns;
    if (!since_ns)
        return;
    uint64_t now_ns = vms_now_ns();
    if (now_ns - last_request_ns < request_gap_ns ||
        (compiled_is_running() && now_ns - since_ns < COMPILED_PATIENCE_NS))
        return;
    last_request_ns = now_ns;
    uint64_t longest_ns = session.has_jit ? REQUEST_GAP_WITH_JIT_NS : REQUEST_GAP_NS;
    request_gap_ns = request_gap_ns < longest_ns / 2 ? 2 * request_gap_ns : longest_ns;
    chores_request_from_outside(CHORE_NAMES);
}

bool naming_name_stack(void *unused, vms_thread *recorded, vms_naming *naming) {
    (void)unused, (void)recorded;
    /* Only a thread that has died has no frame for long. */
    if (!naming->depth && !naming->address)
        chores_request_from_outside(CHORE_THREADS);
    compiled_note_walk(naming, wanted_since_ns);
    bool complete = name_frames(naming, false);
    /* No thread will run a job while all of them wait. */
    if (!complete && global_lock_borrow()) {
        name_wanted_frames();
        global_lock_give_back();
        complete = name_frames(naming, false);
    }
    request_names_now_and_then();
    if (!complete && !(naming->is_last_chance && name_frames(naming, true)))
        return false;
    fill_stack(naming);
    return true;
}
