/* Merges the threads of a trace into one sequence in time order. */
#include <stdlib.h>

#include "os/errno_guard.h"
#include "stream/cursor.h"

/* A cursor enters the heap before it has read anything, so that a thread takes memory only while it
 * has events. */
typedef struct waiting_cursor {
    vms__cursor *cursor;
    bool started;
} waiting_cursor;

static bool is_earlier(waiting_cursor a, waiting_cursor b) {
    uint64_t a_ns = a.cursor->event.time_ns;
    uint64_t b_ns = b.cursor->event.time_ns;
    return a_ns < b_ns || (a_ns == b_ns && a.cursor < b.cursor);
}

static inline void sift_down(waiting_cursor *heap, size_t count, size_t at) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && is_earlier(heap[child + 1], heap[child]))
            child++;
        if (!is_earlier(heap[child], heap[at]))
            return;
        waiting_cursor parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool ends_thread(const vms_reader *reader, size_t index) {
    const vms__piece *piece = &reader->pieces[index];
    return index + 1 == reader->piece_count || piece[1].process != piece->process ||
           piece[1].thread != piece->thread;
}

/* False without memory. */
static bool drain_heap(waiting_cursor *heap, size_t count,
                       bool (*each)(void *context, const vms_event *event), void *context) {
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i);
    while (count) {
        vms__cursor *cursor = heap[0].cursor;
        if (heap[0].started && !each(context, &cursor->event))
            break;
        heap[0].started = true;
        if (!vms__cursor_advance(cursor)) {
            if (cursor->out_of_memory)
                return false;
            vms__cursor_release(cursor);
            heap[0] = heap[--count];
        }
        sift_down(heap, count, 0);
    }
    return true;
}

vms_status vms_reader_events(vms_reader *reader,
                             bool (*each)(void *context, const vms_event *event), void *context) {
    VMS__KEEP_ERRNO;
    if (!reader || !each || !reader->piece_count)
        return VMS_OK;
    size_t threads = 1;
    for (size_t i = 0; i + 1 < reader->piece_count; i++)
        threads += ends_thread(reader, i);

    vms__cursor *cursors = calloc(threads, sizeof *cursors);
    waiting_cursor *heap = calloc(threads, sizeof *heap);
    size_t count = 0;
    for (size_t first = 0, last = 0; cursors && heap && last < reader->piece_count; last++) {
        if (!ends_thread(reader, last))
            continue;
        vms__cursor_init(&cursors[count], reader, &reader->pieces[first], &reader->pieces[last]);
        heap[count].cursor = &cursors[count];
        count++;
        first = last + 1;
    }
    bool complete = count && drain_heap(heap, count, each, context);

    for (size_t i = 0; i < count; i++)
        vms__cursor_release(&cursors[i]);
    free(cursors);
    free(heap);
    return complete ? VMS_OK : vms__reader_no_memory(reader);
}
