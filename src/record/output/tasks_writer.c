#include "record/output/tasks_writer.h"

#include <stdlib.h>

#include "format/packed_rows.h"
#include "format/varint.h"
#include "record/names/names.h"

static int by_thread(const void *a, const void *b) {
    uint32_t left = ((const vms__await_sum *)a)->thread,
             right = ((const vms__await_sum *)b)->thread;
    return (left > right) - (left < right);
}

static void write_waits(vms__task_news *news, vms__encoder *encoder) {
    if (news->wait_count)
        qsort(news->waits, news->wait_count, sizeof *news->waits, by_thread);
    for (size_t i = 0; i < news->wait_count;) {
        uint32_t thread = news->waits[i].thread, previous = 0;
        vms__chunk_begin(encoder, VMS__CHUNK_DETAILS);
        VMS__ROW(encoder, thread);
        vms__chunk_mark_head(encoder);
        do {
            const vms__await_sum *wait = &news->waits[i++];
            VMS__ROW(encoder, VMS__DETAIL_AWAIT, vms__zigzag((uint64_t)wait->node - previous),
                     wait->count, wait->time_ns, 0, 0, 0, 0, 0, 0, 0, wait->place);
            previous = wait->node;
        } while (i < news->wait_count && news->waits[i].thread == thread &&
                 !vms__chunk_is_large(encoder));
        vms__chunk_end_packed(encoder, VMS__NO_TEXTS);
    }
}

static void write_slow_instances(const vms__task_news *news, vms__encoder *encoder,
                                 uint64_t origin_ns) {
    vms__chunk_begin(encoder, VMS__CHUNK_INSTANCES);
    for (size_t i = 0; i < news->slow_count; i++) {
        const vms__slow_instance *slow = &news->slow[i];
        const vms__instance *instance = &slow->instance;
        vms__row_begin(encoder);
        VMS__NUMBERS(encoder, instance->serial, instance->region, slow->thread, slow->node,
                     vms__since(origin_ns, instance->start_ns), slow->duration_ns,
                     instance->wait_count);
        for (const vms__await_sum *wait = instance->waits;
             wait < instance->waits + instance->wait_count; wait++)
            VMS__NUMBERS(encoder, wait->thread, wait->node, wait->place, wait->count,
                         wait->time_ns);
        vms__row_end(encoder);
        vms__chunk_split_if_large(encoder);
    }
    vms__chunk_end(encoder, false);
}

static void write_stalls(const vms__task_news *news, vms__encoder *encoder, uint64_t origin_ns) {
    vms__chunk_begin(encoder, VMS__CHUNK_STALLS);
    for (size_t i = 0; i < news->stall_count; i++) {
        const vms__stall *stall = &news->stalls[i];
        vms__names_use(stall->entry);
        VMS__ROW(encoder, stall->thread, vms__since(origin_ns, stall->start_ns),
                 stall->end_ns - stall->start_ns, stall->ready, stall->entry);
        vms__chunk_split_if_large(encoder);
    }
    vms__chunk_end(encoder, false);
}

void vms__task_news_write(vms__task_news *news, vms__encoder *encoder, uint64_t origin_ns) {
    write_waits(news, encoder);
    write_slow_instances(news, encoder, origin_ns);
    write_stalls(news, encoder, origin_ns);
}
