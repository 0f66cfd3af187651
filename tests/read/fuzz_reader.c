/* The libFuzzer target that scripts/fuzz runs. An input is a profile whose lengths and checksums
 * need not hold: they are put right first, so that mutations reach the code behind them. */
#include <stdlib.h>
#include <string.h>

#include "analyze/contention.h"
#include "analyze/idle.h"
#include "analyze/overview.h"
#include "analyze/own_code.h"
#include "analyze/startup.h"
#include "analyze/trace_walk.h"
#include "format/crc32.h"
#include "merge/merge.h"
#include "profile_builder.h"
#include "read/file_survey.h"
#include "tables/tables.h"

enum { MOST_EVENTS = 100000 };
enum { MEMORY_CAP = 256 << 20, TYPE_OFFSET = 4, STREAM_OFFSET = 8, SEQUENCE_OFFSET = 16 };

/* The trace reader takes only files. */
static char *input_path;

/* A chunk runs from one marker to the next, so inserting bytes does not shift the rest. */
static void repair_chunks(uint8_t *bytes, size_t size) {
    const size_t marker_size = strlen(VMS__CHUNK_MARKER);
    uint8_t *end = bytes + size;
    uint8_t *at = memmem(bytes, size, VMS__CHUNK_MARKER, marker_size);
    while (at && end - at >= VMS__CHUNK_HEADER_SIZE) {
        uint8_t *payload = at + VMS__CHUNK_HEADER_SIZE;
        uint8_t *next = memmem(payload, (size_t)(end - payload), VMS__CHUNK_MARKER, marker_size);
        vms__chunk_header header = {.type = at[TYPE_OFFSET],
                                    .version = VMS__FORMAT_VERSION,
                                    .length = (uint32_t)((next ? next : end) - payload)};
        memcpy(&header.stream, at + STREAM_OFFSET, sizeof header.stream);
        memcpy(&header.sequence, at + SEQUENCE_OFFSET, sizeof header.sequence);
        header.checksum = vms__crc32(payload, header.length);
        vms__chunk_header_put(at, &header);
        at = next;
    }
}

/* The seeds have no importer, so their library stands in for one. */
static bool loads_code(const model_function *function) { return function->library; }

static void summarise(const model *profile) {
    g_autoptr(model_metric) steady = startup_leave_out(profile, METRIC_WALL);
    g_array_unref(own_code_costs(profile, steady, 0));
    g_array_unref(contention_of(profile));
    overview_elapsed_ns(profile);
    overview_idleness(profile);
    overview_resident_peak(profile);
}

static model *try_load(const void *bytes, size_t size, model_filter filter) {
    model_options options = {.filter = filter,
                             .memory_cap = MEMORY_CAP,
                             .is_idle = idle_is_wait_for_work,
                             .loads_code = loads_code};
    model *profile = model_load_bytes(bytes, size, input_path, &options, NULL);
    if (profile)
        check_invariants(profile);
    return profile;
}

static void check_merge_keeps_counts(const void *bytes, size_t size, const model *original) {
    g_auto(stream_index) index = {0};
    g_auto(profile_builder) merged = {0};
    FILE *out = open_memstream((char **)&merged.bytes, &merged.size);
    g_assert_true(streams_open(&index, bytes, size, input_path, MEMORY_CAP, NULL));
    g_assert_true(merge_append(out, &index, input_path, NULL));
    fclose(out);
    g_autoptr(model) copy = try_load(merged.bytes, merged.size, (model_filter){0});
    const model_metric_id kept[] = {METRIC_SAMPLES, METRIC_ALLOC_BYTES, METRIC_LOCK_TIME};
    for (size_t i = 0; copy && i < G_N_ELEMENTS(kept); i++)
        g_assert_cmpuint(copy->metrics[kept[i]].sum, ==, original->metrics[kept[i]].sum);
}

static bool check_event(void *context, const trace_event *event) {
    char detail[VMS_EVENT_DETAIL_SIZE];
    g_assert_nonnull(vms_event_detail(event->reader, event->raw, detail, sizeof detail));
    g_assert_nonnull(vms_event_kind_name(event->raw->kind));
    return ++*(int *)context < MOST_EVENTS;
}

static void walk_trace(const void *bytes, size_t size, const model *profile) {
    g_assert_true(g_file_set_contents_full(input_path, bytes, (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    int events = 0;
    trace_walk(profile, &profile->filter, check_event, &events, warnings, NULL);
}

static void fill_every_table(const model *profile) {
    g_autofree char *names = tables_names();
    g_auto(GStrv) tables = g_strsplit(names, ", ", 0);
    for (char **table = tables; *table; table++) {
        /* That table reads the file, and walk_trace covers it. */
        if (g_str_equal(*table, "events"))
            continue;
        g_autofree char *sql = g_strconcat("SELECT count(*) FROM ", *table, NULL);
        query(profile, sql);
    }
}

/* A folder of profiles is read by surveying each file, and joining the chunks that are sound. */
static void load_as_part_of_a_folder(const void *bytes, size_t size) {
    g_autoptr(GBytes) file = g_bytes_new_static(bytes, size);
    g_autoptr(GString) chunks = g_string_new(NULL);
    file_survey survey = {0};
    if (!survey_file(file, input_path, chunks, &survey, NULL) || !chunks->len)
        return;
    g_autoptr(model) joined = try_load(chunks->str, chunks->len, (model_filter){0});
    if (joined)
        summarise(joined);
}

static void add_seed(const char *corpus, const char *name, void (*build)(profile_builder *)) {
    g_auto(profile_builder) file = {0};
    build(&file);
    g_autofree char *path = g_build_filename(corpus, name, NULL);
    g_file_set_contents(path, (const char *)file.bytes, (gssize)file.size, NULL);
}

/* Mutations seldom make a sound chunk of a new type, so each type needs a seed. */
static void require_every_chunk_type(const char *corpus) {
    /* These two numbers belong to no type. */
    bool seen[VMS__CHUNK_TYPES] = {[0] = true, [VMS__CHUNK_HOLDERS + 1] = true};
    g_autoptr(GDir) folder = g_dir_open(corpus, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(corpus, name, NULL), *bytes = NULL;
        size_t size = 0;
        g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
        vms__scanner scanner = vms__scan_begin(bytes, size);
        for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);)
            if (chunk.header.type < VMS__CHUNK_TYPES)
                seen[chunk.header.type] = true;
    }
    for (int type = 0; type < VMS__CHUNK_TYPES; type++)
        if (!seen[type])
            g_error("no seed has a chunk of type %d", type);
}

/* What the other seeds lack: the name of a ring file, and an end that is taken back. */
static void build_rare_profile(profile_builder *file) {
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_TRACE);
    begin_chunk(file, VMS__CHUNK_RING);
    vms__row_begin(file);
    finish_row(file, TEXTS("absent.ring"));
    HEADED(file, VMS__CHUNK_END, MS, VMS__END_EXEC);
    HEADED(file, VMS__CHUNK_END, 2 * MS, VMS__END_TAKEN_BACK);
    end_process(file);
}

/* The last argument is the corpus, which holds the recorded profiles already. Given a file
 * instead, the fuzzer only repeats that input. */
int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    const char *corpus = (*arguments)[*count - 1];
    input_path = g_strconcat((*arguments)[0], "-input.vms", NULL);
    if (!g_file_test(corpus, G_FILE_TEST_IS_DIR))
        return 0;
    add_seed(corpus, "full.vms", build_full_profile);
    add_seed(corpus, "sampled.vms", build_sampled_profile);
    add_seed(corpus, "rare.vms", build_rare_profile);
    require_every_chunk_type(corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const model_filter filters[] = {
        {.focus = "*a*", .census = "exit"},
        {.hide_library = TRUE},
        {.thread = "0", .hide_library = TRUE},
        {.region = "*"},
        {.hide_idle = true, .hide_service = true},
        {.stage = STAGE_STEADY, .hide_idle = true, .hide_library = TRUE},
        {.process = "1"},
        {.from_ns = 250 * MS, .to_ns = 1500 * MS},
        {.to_ns = 20 * MS, .hide_library = TRUE},
        {.states = 1 << VMS_STATE_RUNNING | 1 << VMS_STATE_IDLE}};
    vms__scanner scanner = vms__scan_begin(data, size);
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);)
        g_assert_true(chunk.payload.end <= data + size);
    if (!size)
        return 0;

    g_autofree uint8_t *bytes = g_memdup2(data, size);
    repair_chunks(bytes, size);
    g_autoptr(model) profile = try_load(bytes, size, (model_filter){0});
    if (!profile)
        return 0;
    if (profile->features & VMS_RECORD_TRACE)
        walk_trace(bytes, size, profile);
    /* Each input takes one of the slower paths, and always the same one. */
    uint32_t choice = vms__crc32(data, size) % 32;
    if (choice < G_N_ELEMENTS(filters)) {
        g_autoptr(model) filtered = try_load(bytes, size, filters[choice]);
        summarise(filtered ? filtered : profile);
    } else if (choice < 16) {
        check_merge_keeps_counts(bytes, size, profile);
    } else if (choice == 16) {
        g_free(describe_profile(profile));
        fill_every_table(profile);
    } else if (choice == 17) {
        load_as_part_of_a_folder(bytes, size);
    }
    return 0;
}
