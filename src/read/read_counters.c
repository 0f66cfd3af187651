/* Counters, histograms and losses, which add up by name over all streams. */
#include "read/process.h"

void read_counters(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        uint64_t amount = part_of(vms__take_number(&row), reader->part);
        model_counter key = {.group = take_name(reader, &row)};
        key.name = take_name(reader, &row);
        key.description = take_name(reader, &row);
        key.unit = take_name(reader, &row);
        model_counter *counter = rows_add(&reader->draft->counters, &key);
        counter->value += amount;
        note_increment(reader, (model_increment){INCREMENT_COUNTER, reader->id,
                                                 rows_index(&reader->draft->counters, counter),
                                                 .count = amount});
    }
}

/* The first value of a bucket, or MODEL_UNKNOWN if no 64-bit value reaches it. */
static uint64_t bucket_start(uint64_t scale, uint64_t bucket) {
    if (scale != VMS_SCALE_LOG2 || !bucket)
        return bucket;
    return bucket <= 64 ? (uint64_t)1 << (bucket - 1) : MODEL_UNKNOWN;
}

void read_histogram(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    uint64_t scale = vms__take_number(&row), buckets = vms__take_number(&row);
    const char *name = take_name(reader, &row);
    while (next_row(reader, &payload, &row)) {
        model_bucket key = {.histogram = name, .bucket = vms__take_number(&row)};
        uint64_t next = bucket_start(scale, key.bucket + 1);
        key.low = bucket_start(scale, key.bucket);
        key.high = key.bucket + 1 < buckets && next != MODEL_UNKNOWN ? next - 1 : MODEL_UNKNOWN;
        model_bucket *bucket = rows_add(&reader->draft->buckets, &key);
        uint64_t count = part_of(vms__take_number(&row), reader->part);
        bucket->count += count;
        note_increment(reader, (model_increment){INCREMENT_BUCKET, reader->id, .count = count,
                                                 .amount = key.low, .label = name});
    }
}

void read_losses(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        uint64_t count = vms__take_number(&row);
        draft_add_loss(reader->draft, take_name(reader, &row), count);
    }
}
