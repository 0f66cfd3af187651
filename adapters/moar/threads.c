#include "threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "hooks.h"
#include "thread_names.h"

_Thread_local moar_thread *this_thread;

static pthread_key_t ending_key;
static atomic_uint program_threads;

static pthread_mutex_t parents_lock = PTHREAD_MUTEX_INITIALIZER;
static vms_map parents; /* From a context that is about to run, to its creator's thread id. */

static void end_thread(void *state) {
    moar_thread *thread = state;
    this_thread = NULL;
    vms_thread_end(thread->recorded);
    vms_map_clear(&thread->type_labels);
    free(thread->calls);
    free(thread->stack);
    free(thread->places);
    free(thread);
}

static moar_thread *begin_thread(MVMThreadContext *tc, const char *name, bool runs_bytecode) {
    moar_thread *thread = calloc(1, sizeof *thread);
    if (!thread) {
        vms_loss(session.recording, "threads that there was no memory for", 1);
        return NULL;
    }
    pthread_mutex_lock(&parents_lock);
    uint32_t parent = (uint32_t)vms_map_remove(&parents, (uintptr_t)tc, 0);
    pthread_mutex_unlock(&parents_lock);

    thread->tc = runs_bytecode ? tc : NULL;
    thread->is_specialiser = (MVMObject *)tc->thread_obj == tc->instance->spesh_thread;
    thread->recorded = vms_thread_begin(session.recording, name, parent, thread);
    if (!runs_bytecode)
        vms_thread_mark_service(thread->recorded);
    program_threads += runs_bytecode;
    /* This gives the context a `prof_data`, without which the VM reports no frees on that thread,
     * and for the main thread no work of the specialiser. */
    if (session.is_instrumented)
        MVM_profile_log_thread_created(tc, tc);
    pthread_setspecific(ending_key, thread);
    return this_thread = thread;
}

void threads_begin_main(MVMThreadContext *tc) {
    pthread_key_create(&ending_key, end_thread);
    moar_thread *thread = begin_thread(tc, "main", true);
    if (!thread)
        return;
    thread->is_starting = true;
    vms_span_begin(thread->recorded, session.start_phase);
}

void threads_start_program(void) {
    this_thread->is_starting = false;
    vms_span_end(this_thread->recorded, session.start_phase);
    session.has_started = true;
}

moar_thread *threads_adopt(MVMThreadContext *tc) {
    if (this_thread || tc == tc->instance->main_thread)
        return this_thread;
    if ((MVMObject *)tc->thread_obj == tc->instance->spesh_thread)
        return begin_thread(tc, "spesh optimizer", false);
    const MVMObject *entry = tc->thread_obj->body.invokee;
    if (!entry || REPR(entry)->ID != MVM_REPR_ID_MVMCode)
        return begin_thread(tc, "async io thread", false);
    char name[TEXT_SIZE];
    thread_name_of(tc, (const MVMCode *)entry, name);
    moar_thread *thread = begin_thread(tc, *name ? name : NULL, true);
    /* The thread pool's, which wakes a hundred times a second to see whether it needs workers. */
    if (thread && tc->thread_obj->body.app_lifetime && strcmp(name, "Supervisor") == 0)
        vms_thread_mark_service(thread->recorded);
    return thread;
}

bool threads_have_company(void) { return program_threads > 1; }

static void on_thread_run(MVMThreadContext *tc, MVMObject *child) {
    if (this_thread && REPR(child)->ID == MVM_REPR_ID_MVMThread && IS_CONCRETE(child) &&
        ((MVMThread *)child)->body.tc) {
        pthread_mutex_lock(&parents_lock);
        vms_map_put(&parents, (uintptr_t)((MVMThread *)child)->body.tc, 0,
                    vms_thread_id(this_thread->recorded));
        pthread_mutex_unlock(&parents_lock);
    }
    MVM_thread_run(tc, child);
}

/* Once this returns, a collection may free the context. The thread may still take part in one. */
static void on_interp_run(MVMThreadContext *tc, void (*invoke)(MVMThreadContext *, void *),
                          void *data, MVMRunloopState *outer) {
    moar_thread *thread = threads_adopt(tc);
    MVM_interp_run(tc, invoke, data, outer);
    if (thread && thread->tc && !outer && tc != tc->instance->main_thread) {
        thread->tc = NULL;
        program_threads--;
    }
}

const hook thread_hooks[] = {
    HOOK(MVM_thread_run, on_thread_run), HOOK(MVM_interp_run, on_interp_run), {0}};
