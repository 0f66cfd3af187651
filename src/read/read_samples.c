/* A stream's places and samples. */
#include "format/packed_samples.h"
#include "read/process.h"

uint32_t place_of(const local_thread *thread, uint64_t id) {
    const uint32_t *place = id_list_find(&thread->places, id);
    return place ? *place : 0;
}

/* Adds the places of the functions that the innermost one was inlined into, and gives that its
 * line. */
static void find_machine_lines(process_reader *reader, local_node local, draft_place *place) {
    draft_profile *draft = reader->draft;
    const machine_code *code = rows_at(&reader->machine_codes, local.machine_code - 1);
    place->line = 0;
    for (uint32_t level = 0; level < code->count; level++) {
        if (level) {
            rows_put(&draft->places, place);
            place->parent = draft->places.count - 1;
        }
        place->node = local.node;
        for (uint32_t up = level + 1;
             up < code->count && tree_at(&draft->tree, place->node)->parent != MODEL_NONE; up++)
            place->node = tree_at(&draft->tree, place->node)->parent;
        place->line = machine_line_of(reader, code, level)->line;
    }
}

void read_places(process_reader *reader, vms__span payload) {
    row_set *places = &reader->draft->places;
    vms__span row = vms__take_span(&payload);
    local_thread *thread = thread_of(reader, vms__take_number(&row));
    for (uint64_t id = vms__take_number(&row), node = 0; next_row(reader, &payload, &row); id++) {
        draft_place place = {.parent = place_of(thread, id - vms__take_number(&row))};
        node += vms__unzigzag(vms__take_number(&row));
        local_node local = node_of(reader, thread, node);
        place.node = local.node;
        place.line = take_small(&row);
        if (local.machine_code)
            find_machine_lines(reader, local, &place);
        id_list_define(&thread->places, id, &places->count);
        rows_put(places, &place);
    }
}

static void take_state(process_reader *reader, vms__span *row, draft_sample *sample) {
    uint64_t state = vms__take_number(row);
    bool is_known = reader->process->has_states && state < MODEL_STATE_UNKNOWN;
    sample->state = is_known ? (uint32_t)state : MODEL_STATE_UNKNOWN;
}

static void move_sample_under(process_reader *reader, draft_sample *sample, uint32_t function) {
    if (is_timed_exactly(reader->process))
        add_detail(reader, (draft_detail){.kind = VMS__DETAIL_PHASE_ESTIMATE,
                                          .node = sample->node,
                                          .function = function,
                                          .count = sample->raw[CPU],
                                          .amount = sample->raw[WALL]});
    sample->node = child_of(reader, sample->node, function);
}

static void add_sample_frame(process_reader *reader, draft_sample *sample, uint64_t fn) {
    const machine_code *code = machine_code_of(reader, fn);
    for (uint32_t level = 0; code && level + 1 < code->count; level++)
        move_sample_under(reader, sample, machine_line_of(reader, code, level)->function);
    move_sample_under(reader, sample, function_of(reader, fn));
}

/* The row goes on with the callers of `phase`, innermost first. */
static void take_inner_frames(process_reader *reader, vms__span *row, uint64_t phase,
                              draft_sample *sample) {
    enum { MOST_CALLERS = 1024 };
    uint64_t callers[MOST_CALLERS];
    size_t count = 0;
    for (uint64_t wanted = vms__take_number(row);
         count < MIN(wanted, MOST_CALLERS) && row->at < row->end;)
        callers[count++] = vms__take_number(row);
    while (count)
        add_sample_frame(reader, sample, callers[--count]);
    add_sample_frame(reader, sample, phase);
}

static void take_holder(process_reader *reader, vms__span *row, draft_sample *sample) {
    local_thread key = {.id = vms__take_number(row)};
    const local_thread *holder =
        key.id && sample->state == VMS_STATE_GLOBAL_LOCK ? rows_find(&reader->threads, &key) : NULL;
    sample->holder = holder ? holder->thread : MODEL_NONE;
}

static uint64_t take_step(vms__span *row, uint64_t *running) {
    return *running += vms__unzigzag(vms__take_number(row));
}

void read_samples(process_reader *reader, vms__span payload) {
    draft_profile *draft = reader->draft;
    vms__span row = vms__take_span(&(vms__span){payload.at, payload.end});
    local_thread *thread = thread_of(reader, vms__take_number(&row));
    g_autofree void *unpacked = NULL;
    payload = vms__samples_plain(payload, &unpacked);
    uint64_t end_ms = 0, node = 0, place = 0, cpu_ns = 0, count = 0;
    uint64_t serials[VMS__SAMPLE_INSTANCES] = {0};
    while (next_row(reader, &payload, &row)) {
        draft_sample sample = {.end_ns = reader->leg->start_ns +
                                         take_step(&row, &end_ms) * VMS__SAMPLE_MOMENT_NS};
        sample.node = node_of(reader, thread, take_step(&row, &node)).node;
        sample.place = place_of(thread, take_step(&row, &place));
        sample.raw[CPU] = take_step(&row, &cpu_ns);
        sample.raw[WALL] = cpu_ns + vms__take_number(&row);
        sample.start_ns = sample.end_ns - MIN(sample.end_ns, sample.raw[WALL]);
        sample.count = take_step(&row, &count);
        take_state(reader, &row, &sample);
        sample.tier = tier_of(reader, vms__take_number(&row));
        uint64_t phase = vms__take_number(&row);
        take_holder(reader, &row, &sample);
        for (int i = 0; i < VMS__SAMPLE_INSTANCES; i++)
            sample.instances[i] = instance_of(reader, take_step(&row, &serials[i])) + 1;
        sample.library = label_of(reader, vms__take_number(&row));
        if (phase)
            take_inner_frames(reader, &row, phase, &sample);
        rows_put(&draft->samples, &sample);

        for (int clock = 0; clock < CLOCKS && !is_timed_exactly(reader->process); clock++)
            tree_at(&draft->tree, sample.node)->raw[clock] += sample.raw[clock];
        /* One sample may stand for the whole of a long wait. */
        if (count && (sample.state == VMS_STATE_RUNNING || sample.state == MODEL_STATE_UNKNOWN)) {
            thread->samples += count;
            thread->sampled_ns += sample.raw[WALL];
        }
    }
}

/* Hands out `amount` by weights that add up to `whole`, so that the parts add up exactly. */
static uint64_t next_part(uint64_t amount, uint64_t passed, uint64_t weight, uint64_t whole) {
    if (amount == whole)
        return weight;
    return part_of(amount, whole ? (double)(passed + weight) / (double)whole : 0) -
           part_of(amount, whole ? (double)passed / (double)whole : 0);
}

typedef struct sampled_node {
    uint64_t whole[CLOCKS];
    uint64_t passed[CLOCKS];
} sampled_node;

void fit_samples(process_reader *reader) {
    const draft_tree *tree = &reader->draft->tree;
    g_autofree sampled_node *nodes = g_new0(sampled_node, tree->nodes.count - reader->first_node);
    EACH_OWN_SAMPLE(sample, reader)
    for (int clock = 0; clock < CLOCKS; clock++)
        nodes[sample->node - reader->first_node].whole[clock] += sample->raw[clock];

    EACH_OWN_SAMPLE(sample, reader) {
        const draft_node *node = tree_at(tree, sample->node);
        sampled_node *sums = &nodes[sample->node - reader->first_node];
        for (int clock = 0; clock < CLOCKS; clock++) {
            uint64_t whole = sums->whole[clock], weight = sample->raw[clock];
            uint64_t raw =
                is_timed_exactly(reader->process) ? node->raw[clock] : MIN(node->raw[clock], whole);
            /* Time that the correction moved to (profiler) from other nodes belongs to no
             * sample. */
            uint64_t time =
                node->function == MODEL_FN_PROFILER || !raw
                    ? raw
                    : part_of(node->time[clock], (double)raw / (double)node->raw[clock]);
            sample->raw[clock] = next_part(raw, sums->passed[clock], weight, whole);
            sample->time[clock] = next_part(time, sums->passed[clock], weight, whole);
            sums->passed[clock] += weight;
        }
    }
}
