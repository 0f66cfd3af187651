#include "record/output/notes.h"

#include <stdlib.h>
#include <string.h>

#include "record/names/registry.h"
#include "record/names/texts.h"
#include "record/recording.h"

enum { MOST_NOTES = 4096 };

struct vms__note {
    vms__chunk_type type;
    vms_features topic;
    bool is_error;
    const vms__text *key; /* Empty unless this is a meta row. */
    const vms__text *text;
    uint64_t unwritten; /* For a loss, its count. */
};

static const char *const loss_phrases[VMS__LOSS_COUNT] = {
    [VMS__LOSS_UNMATCHED] = "events that did not match the stack",
    [VMS__LOSS_DEPTH] = "call paths cut at max-depth",
    [VMS__LOSS_NODES] = "call paths cut at max-nodes",
    [VMS__LOSS_NODE_MEMORY] = "call paths cut for lack of memory",
    [VMS__LOSS_FRAMES] = "stack frames, for lack of memory",
    [VMS__LOSS_DETAILS] = "allocations, samples, waits or JIT events, for lack of memory",
    [VMS__LOSS_COLLECTIONS] = "collections, for lack of memory",
    [VMS__LOSS_GC_SIZE] = "collections whose vms_gc had no size set",
    [VMS__LOSS_THREADS] = "threads, for lack of memory",
    [VMS__LOSS_NOTES] = "notes, for lack of memory or past the limit",
    [VMS__LOSS_TRACE_BEHIND] = "trace events, because writing fell behind or memory ran out",
    [VMS__LOSS_TRACE_LIMIT] = "trace events past trace-limit",
    [VMS__LOSS_RING] = "bytes of trace that the ring file could not take",
    [VMS__LOSS_SAMPLES] =
        "samples, for lack of memory or stack, or because they were not collected in time",
    [VMS__LOSS_CUT_STACKS] = "outer frames of samples, past max-depth or for lack of memory",
    [VMS__LOSS_LINES] = "lines of frames, past max-nodes or for lack of memory",
    [VMS__LOSS_INSTANCES] = "durations of regions, for lack of memory",
    [VMS__LOSS_UNWINDS] =
        "native stacks that could not be followed to their end, marked (unwind failed)",
    [VMS__LOSS_TASKS] = "tasks, for lack of memory",
    [VMS__LOSS_BLOCKS] = "calls of malloc and free, for which the recorder stayed busy too long",
    [VMS__LOSS_BLOCK_STACKS] = "call paths of blocks from malloc, while the recorder was busy",
    [VMS__LOSS_SERVICE] = "starts of the thread that takes the time"};

static void add_note(vms__notes *notes, struct vms__note note, const char *key, const char *text) {
    vms__registry_lock();
    bool has_room = notes->count < MOST_NOTES;
    note.key = vms__text_get(key ? key : "", has_room);
    note.text = vms__text_get(text ? text : "", has_room);
    size_t at = 0;
    while (at < notes->count &&
           (notes->entries[at].type != note.type || notes->entries[at].topic != note.topic ||
            notes->entries[at].key != note.key || notes->entries[at].text != note.text))
        at++;
    if (at < notes->count)
        notes->entries[at].unwritten += note.type == VMS__CHUNK_LOSSES ? note.unwritten : 0;
    else if (note.key && note.text && has_room &&
             VMS__RESERVE(notes->entries, notes->capacity, at + 1))
        notes->entries[notes->count++] = note;
    else
        vms__lose(notes, VMS__LOSS_NOTES, 1);
    vms__registry_unlock();
}

void vms_meta(vms_recording *recording, const char *key, const char *value) {
    if (recording)
        add_note(&recording->notes, (struct vms__note){.type = VMS__CHUNK_META, .unwritten = 1},
                 key, value);
}

void vms_note(vms_recording *recording, vms_features topic, const char *text) {
    if (recording)
        add_note(&recording->notes,
                 (struct vms__note){.type = VMS__CHUNK_NOTES, .topic = topic, .unwritten = 1}, NULL,
                 text);
}

void vms_loss(vms_recording *recording, const char *what, uint64_t count) {
    if (recording && count && vms__recording_ready(recording))
        add_note(&recording->notes,
                 (struct vms__note){.type = VMS__CHUNK_LOSSES, .unwritten = count}, NULL, what);
}

void vms__notes_add_error(vms__notes *notes, vms_features topic, const char *text) {
    add_note(notes, (struct vms__note){VMS__CHUNK_NOTES, topic, true, NULL, NULL, 1}, NULL, text);
}

void vms__notes_inherit(vms__notes *notes) {
    vms__registry_lock();
    memset(notes->losses, 0, sizeof notes->losses);
    for (size_t i = 0; i < notes->count; i++)
        notes->entries[i].unwritten = notes->entries[i].type != VMS__CHUNK_LOSSES;
    vms__registry_unlock();
}

void vms__notes_repeat(vms__notes *notes) {
    vms__registry_lock();
    for (size_t i = 0; i < notes->count; i++)
        if (notes->entries[i].type != VMS__CHUNK_LOSSES)
            notes->entries[i].unwritten = 1;
    vms__registry_unlock();
}

static void write_notes_of_type(vms__notes *notes, vms__encoder *encoder, vms__chunk_type type) {
    vms__chunk_begin(encoder, type);
    for (size_t i = 0; i < notes->count; i++) {
        struct vms__note *note = &notes->entries[i];
        if (note->type != type || !note->unwritten)
            continue;
        vms__row_begin(encoder);
        if (type == VMS__CHUNK_META)
            vms__row_text(encoder, note->key->bytes);
        else if (type == VMS__CHUNK_NOTES)
            VMS__NUMBERS(encoder, note->topic, note->is_error);
        else
            VMS__NUMBERS(encoder, note->unwritten);
        vms__row_text(encoder, note->text->bytes);
        vms__row_end(encoder);
        vms__chunk_split_if_large(encoder);
        note->unwritten = 0;
    }
    vms__chunk_end(encoder, false);
}

void vms__notes_write(vms__notes *notes, vms__encoder *encoder) {
    vms__registry_lock();
    write_notes_of_type(notes, encoder, VMS__CHUNK_META);
    write_notes_of_type(notes, encoder, VMS__CHUNK_NOTES);
    write_notes_of_type(notes, encoder, VMS__CHUNK_LOSSES);
    vms__registry_unlock();
    for (size_t what = 0; what < VMS__LOSS_COUNT; what++) {
        uint64_t count = VMS__TAKE(notes->losses[what]);
        vms__encode_loss(encoder, count, loss_phrases[what]);
    }
}

void vms__notes_free(vms__notes *notes) { free(notes->entries); }
