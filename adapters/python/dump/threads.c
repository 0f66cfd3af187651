/* The entry of Python's reader: its interpreters, their threads and their global locks. */
#include <unistd.h>

#include "holders.h"
#include "tasks.h"
#include "waits.h"

enum { MOST_THREADS = 1 << 16, MOST_INTERPRETERS = 1024, LOOKS = 8, LOOK_GAP_US = 250 };

typedef struct _gil_runtime_state gil_state;

/* These may move between patch releases. From 3.13 the process says where they are. Before that,
 * what is found at the places in these headers is checked before it is used. */
typedef struct places {
    ptrdiff_t interpreters, next, threads, modules, global_lock;
} places;

static places places_in(uintptr_t runtime) {
#if PYTHON_FROM(13)
    _Py_DebugOffsets told;
    VMD_READ(told, runtime);
    return (places){told.runtime_state.interpreters_head, told.interpreter_state.next,
                    told.interpreter_state.threads_head, told.interpreter_state.imports_modules,
                    told.interpreter_state.ceval_gil};
#else
    (void)runtime;
    return (places) {
        offsetof(_PyRuntimeState, interpreters.head), offsetof(PyInterpreterState, next),
            offsetof(PyInterpreterState, threads.head),
#if PYTHON_FROM(12)
            offsetof(PyInterpreterState, imports.modules), offsetof(PyInterpreterState, ceval.gil)
#else
            offsetof(PyInterpreterState, modules), offsetof(_PyRuntimeState, ceval.gil)
#endif
    };
#endif
}

static uintptr_t holder_of(uintptr_t lock) {
    int locked;
    VMD_READ(locked, lock + offsetof(gil_state, locked));
    return locked == 1 ? VMD_FIELD(lock, gil_state, last_holder) : 0;
}

static void read_thread(py_stack *thread, uintptr_t lock, uintptr_t holder) {
    uintptr_t state = thread->shown.id;
    const vmd_os_thread *seen = thread->shown.os_thread =
        vmd->thread_of(vmd, thread->ident, (int)VMD_FIELD(state, PyThreadState, native_thread_id));
    frames_read_thread(thread, state);
    /* A thread that waits for the global lock wakes every few milliseconds. */
    for (int i = 0; seen && seen->is_running && holder && holder != state && i < LOOKS; i++) {
        usleep(LOOK_GAP_US);
        vmd->look_again(vmd, seen);
    }
    bool waits = seen && seen->futex - lock < sizeof(gil_state);
    thread->shown.holds_global_lock = state == holder && !waits;
    if (waits)
        thread->shown.wait = (vmd_wait){.kind = VMD_WAIT_LOCK, .what = "the global lock"};
    if (waits && holder != state)
        VMD_ADD(&thread->others, uintptr_t) = holder;
}

static void name_threads(const vmd_list *threads, py_object modules) {
    vmd_list active = {0};
    items_of(attribute_of(item_named(modules, "threading"), "_active"), &active);
    VMD_EACH(dict_item, each, &active) {
        py_stack *thread = waits_thread_known_as(threads, integer_of(each->key));
        if (thread)
            thread->shown.name = string_of(attribute_of(each->value, "_name"));
    }
    free(active.items);
}

/* The list has the newest first. */
static void list_threads(uintptr_t interpreter, uintptr_t state, vmd_list *stacks) {
    vmd_list states = {0};
    for (; states.count < MOST_THREADS && VMD_FIELD(state, PyThreadState, interp) == interpreter;
         state = VMD_FIELD(state, PyThreadState, next)) {
        VMD_ADD(&states, uintptr_t) = state;
        if (VMD_FIELD(VMD_FIELD(state, PyThreadState, next), PyThreadState, prev) != state)
            break;
    }
    while (states.count) {
        state = ((uintptr_t *)states.items)[--states.count];
        uint64_t ident = VMD_FIELD(state, PyThreadState, thread_id);
        if (ident)
            VMD_ADD(stacks, py_stack) =
                (py_stack){.shown = {.id = state, .kind = "thread"}, .ident = ident};
    }
    free(states.items);
}

static void read_interpreter(uintptr_t runtime, uintptr_t interpreter, const places *at,
                             vmd_list *stacks) {
    size_t first = stacks->count;
    uintptr_t lock =
        PYTHON_FROM(12) ? vmd_word(interpreter, at->global_lock) : runtime + at->global_lock;
    uintptr_t holder = holder_of(lock);
    py_object modules = vmd_word(interpreter, at->modules);
    list_threads(interpreter, vmd_word(interpreter, at->threads), stacks);
    if (stacks->count == first)
        return;
    const vmd_list threads = {(py_stack *)stacks->items + first, stacks->count - first, 0};
    VMD_EACH(py_stack, thread, &threads) {
        read_thread(thread, lock, holder);
        if (!thread->shown.wait.kind && thread->shown.os_thread && thread->shown.os_thread->futex)
            waits_explain_thread(thread, &threads);
        thread->shown.holds_global_lock &= !thread->shown.wait.kind;
    }
    if (!has_type(modules, "dict"))
        vmd->note(vmd,
                  "Python's modules were not found, so tasks and names of threads are missing.");
    name_threads(&threads, modules);
    tasks_read(interpreter, modules, stacks, first);
}

static bool is_among(uintptr_t address, const uintptr_t *addresses, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == address)
            return true;
    return false;
}

const char *vmd_read_runtime(void) {
    objects_forget();
    uintptr_t runtime = vmd->symbol(vmd, "_PyRuntime");
    places at = places_in(runtime);
    uintptr_t interpreter = vmd_word(runtime, at.interpreters);
    if (!interpreter)
        return "its interpreter has not started, or has ended";
    vmd_list stacks = {0};
    /* A torn list can be a loop, which would repeat every thread. */
    uintptr_t seen[MOST_INTERPRETERS];
    for (size_t count = 0;
         interpreter && count < MOST_INTERPRETERS && !is_among(interpreter, seen, count); count++) {
        read_interpreter(runtime, interpreter, &at, &stacks);
        seen[count] = interpreter;
        interpreter = vmd_word(interpreter, at.next);
    }
    holders_derive(&stacks);
    VMD_EACH(py_stack, each, &stacks) {
        each->shown.wait.others = each->others.items;
        each->shown.wait.other_count = each->others.count;
        vmd->add(vmd, &each->shown);
        free((void *)each->shown.frames);
        free(each->frames.items);
        free(each->others.items);
    }
    free(stacks.items);
    return stacks.count ? NULL : "no thread of its interpreter was found";
}
