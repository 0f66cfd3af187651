/* Objects move, so the recorder knows a tracked one by its JVMTI tag and not by its address. A tag
 * keeps nothing alive. */
#include "allocations.h"

#include <math.h>

#include "namer.h"
#include "names.h"
#include "session.h"

/* The recorder expects addresses to be aligned. */
enum { TAG_STEP = 16 };

static uint64_t last_tag; /* Atomic. */
static int32_t mean_gap;
static bool has_sampler;
static _Thread_local bool is_priming;

/* The gaps between samples are exponential, which gives an object's chance of being hit by one. */
static uint64_t weight_of(jlong size) {
    return mean_gap ? (uint64_t)llround((double)size / -expm1(-(double)size / mean_gap))
                    : (uint64_t)size;
}

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                   jclass klass, jlong size) {
    (void)jni;
    (void)thread;
    if (is_priming || !session_enter()) {
        is_priming = false;
        return;
    }
    jvm_thread *own = vms_is_paused(session.recording) ? NULL : threads_current();
    if (own) {
        vms_label type = type_label_of_reference(klass);
        uint64_t tag = 0;
        if (vms_records(session.recording, VMS_RECORD_LIVE)) {
            tag = __atomic_add_fetch(&last_tag, TAG_STEP, __ATOMIC_RELAXED);
            tag = (*jvmti)->SetTag(jvmti, object, (jlong)tag) ? 0 : tag;
        }
        uint32_t line = namer_locate(own, false);
        vms_alloc_weighted(own->recorded, tag, (size_t)size, weight_of(size), type, line, 0);
    }
    session_leave();
}

void JNICALL allocations_on_free(jvmtiEnv *jvmti, jlong tag) {
    (void)jvmti;
    if (!session_enter())
        return;
    const jvm_thread *own = threads_current();
    if (own)
        vms_free(own->recorded, (uintptr_t)tag, 0, VMS_FREED_BY_COLLECTOR);
    session_leave();
}

typedef struct heap_search {
    vms_map reached;
    uint64_t last_tag; /* Objects that were tagged later may have been made after the walk. */
    bool is_whole;
} heap_search;

static jint JNICALL note_reached(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
                                 jlong *referrer_tag, jint length, void *context) {
    (void)kind, (void)info, (void)class_tag, (void)referrer_class_tag;
    (void)size, (void)referrer_tag, (void)length;
    heap_search *search = context;
    search->is_whole &= !*tag || vms_map_put(&search->reached, (uintptr_t)*tag, 0, 1);
    return JVMTI_VISIT_OBJECTS;
}

static uintptr_t keep_if_reached(void *context, uintptr_t tag, vms_pointer_role role) {
    (void)role;
    const heap_search *search = context;
    return tag > search->last_tag || vms_map_get(&search->reached, tag, 0) ? tag : 0;
}

/* To force a collection instead would run the program's cleaners, and hang a ZGC that has already
 * been shut down. */
void allocations_drop_garbage(void) {
    if (!vms_records(session.recording, VMS_RECORD_LIVE))
        return;
    jvmtiEnv *jvmti = session.jvmti;
    heap_search search = {.last_tag = __atomic_load_n(&last_tag, __ATOMIC_RELAXED),
                          .is_whole = true};
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = note_reached};
    if (!(*jvmti)->FollowReferences(jvmti, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL, &callbacks,
                                    &search) &&
        search.is_whole)
        vms_visit_pointers(session.recording, VMS_POINTER_OBJECT, keep_if_reached, &search);
    else
        vms_note(session.recording, VMS_RECORD_LIVE,
                 "The heap could not be walked, so the last census includes garbage.");
    vms_map_clear(&search.reached);
}

/* A thread is sampled only from the end of its present buffer, which for the main thread may hold
 * all that a short program allocates. So this uses the buffer up. */
static void prime_sampler(JNIEnv *jni) {
    enum { FILLER_BYTES = 1024, MOST_FILLERS = 65536 };
    is_priming = true;
    for (int i = 0; is_priming && i < MOST_FILLERS; i++) {
        jobject filler = (*jni)->NewByteArray(jni, FILLER_BYTES);
        is_priming &= filler != NULL;
        (*jni)->ExceptionClear(jni);
        (*jni)->DeleteLocalRef(jni, filler);
    }
    is_priming = false;
}

void allocations_prepare(void) {
    has_sampler = false;
    if (!vms_records(session.recording, VMS_RECORD_ALLOC))
        return;
    bool tracks = vms_records(session.recording, VMS_RECORD_LIVE);
    uint64_t rate = vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE);
    mean_gap = rate < INT32_MAX ? (int32_t)rate : INT32_MAX;
    if (!session_can(&(jvmtiCapabilities){.can_generate_sampled_object_alloc_events = 1,
                                          .can_tag_objects = tracks,
                                          .can_generate_object_free_events = tracks})) {
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Another agent has the JVM's allocation sampler, so no allocation is recorded.");
        return;
    }
    has_sampler = true;
    (*session.jvmti)->SetHeapSamplingInterval(session.jvmti, mean_gap);
}

void allocations_start(JNIEnv *jni) {
    if (!has_sampler)
        return;
    if (vms_records(session.recording, VMS_RECORD_LIVE)) {
        session_listen(JVMTI_EVENT_OBJECT_FREE);
        vms_note(session.recording, VMS_RECORD_LIVE,
                 "Only the last census is free of garbage that awaits the collector.");
    }
    if (vms_setting_of(session.recording, VMS_SETTING_HOLDERS))
        vms_note(session.recording, VMS_RECORD_LIVE,
                 "What holds the live objects is not available on the JVM.");
    session_listen(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
    if (!session.is_attached)
        prime_sampler(jni);
    else if (!mean_gap)
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "A thread that was running already is seen only once it has used up its "
                 "allocation buffer, so counts are lower bounds.");
}
