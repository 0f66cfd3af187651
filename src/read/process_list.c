/* The runs and processes of a profile, from the headers of its streams. */
#include <stdlib.h>
#include <string.h>

#include "format/secrets.h"
#include "read/process.h"

typedef struct listed_run {
    uint64_t id;
    uint64_t first_monotonic_ns;
} listed_run;

typedef struct listed_process {
    model_process process;
    const file_stream *stream;
    process_legs legs;
    /* The first stream of its process, which may be in a file that is not read. */
    uint64_t first_stream;
    uint32_t run; /* In order of appearance. */
    uint64_t parent_pid;
    uint64_t parent_stream;
    uint64_t monotonic_ns; /* MODEL_UNKNOWN if the header was lost. */
} listed_process;

/* Finds a process of a run by its pid or by its stream. */
typedef struct process_key {
    uint64_t id;
    uint32_t run;
    uint32_t process;
} process_key;

static bool needs_quotes(const char *word) {
    for (const char *at = word; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("%+,-./:=@_", *at) && !(*at & 0x80))
            return true;
    return !*word;
}

static const char *take_command(draft_profile *draft, vms__span *row) {
    /* Recorders of format 1 did not mask secrets, so the reader does. */
    vms__span stored = vms__take_span(row);
    size_t size = MIN((size_t)(stored.end - stored.at), LIMIT_TEXT_BYTES), capacity = 2 * size + 1;
    g_autofree uint8_t *masked = g_malloc(capacity);
    vms__span words = {masked, masked};
    if (size)
        words.end += vms__mask_command((const char *)stored.at, size, (char *)masked, capacity);
    /* A process that sets its title fills the rest of its arguments' room with zeros. */
    size_t padding = 0;
    while (words.at + padding < words.end && !*(words.end - padding - 1))
        padding++;
    words.end -= padding > 4 ? padding - 1 : 0;
    g_autoptr(GString) command = g_string_new(NULL);
    while (words.at != words.end && command->len < LIMIT_TEXT_BYTES) {
        size_t left = (size_t)(words.end - words.at);
        size_t length = strnlen((const char *)words.at, left);
        g_autofree char *word = g_strndup((const char *)words.at, MIN(length, LIMIT_TEXT_BYTES));
        g_autofree char *quoted = needs_quotes(word) ? g_shell_quote(word) : NULL;
        g_string_append_printf(command, "%s%s", command->len ? " " : "", quoted ? quoted : word);
        words.at += MIN(length + 1, left);
    }
    return draft_intern(draft, command->str);
}

static listed_process read_header(draft_profile *draft, const file_stream *stream) {
    const vms__chunk *header = stream_chunk(stream, VMS__CHUNK_STREAM);
    vms__span row = chunk_first_row(header);
    listed_process listed = {.stream = stream, .process = {.stream = stream->id}};
    model_process *process = &listed.process;
    process->run = vms__take_number(&row);
    process->pid = vms__take_number(&row);
    listed.parent_pid = vms__take_number(&row);
    listed.parent_stream = vms__take_number(&row);
    process->realtime_ns = vms__take_number(&row);
    listed.monotonic_ns = vms__take_number(&row);
    process->features = take_small(&row);
    process->supported = take_small(&row);
    uint32_t flags = take_small(&row);
    process->host_flags = flags & ~(uint32_t)(VMS__STREAM_EXACT_CLOCK | VMS__STREAM_STATES);
    process->has_states = flags & VMS__STREAM_STATES;
    process->distorted = (flags & VMS_HOST_CALLS_DISTORT) && (process->features & VMS_RECORD_CALLS);
    process->exact_clock = flags & VMS__STREAM_EXACT_CLOCK;
    process->rate = vms__take_number(&row);
    process->alloc_rate = vms__take_number(&row);
    vms__take_number(&row); /* Skips the flush interval. */
    process->runtime = draft_text(draft, vms__take_span(&row), LIMIT_NAME_BYTES);
    process->command = take_command(draft, &row);
    process->directory = draft_text(draft, vms__take_span(&row), LIMIT_NAME_BYTES);
    process->version = draft_text(draft, vms__take_span(&row), LIMIT_NAME_BYTES);
    uint64_t first_stream = vms__take_number(&row);
    process->began_earlier = first_stream != 0;
    listed.first_stream = first_stream ? first_stream : stream->id;
    if (!header) {
        process->run = stream->run_before;
        process->runtime = process->command = LOST_NAME;
        listed.monotonic_ns = MODEL_UNKNOWN;
    }
    process->family = runtime_family_named(process->runtime);
    return listed;
}

static void read_run(draft_profile *draft, const vms__chunk *chunk, row_set *runs) {
    vms__span row = chunk_first_row(chunk);
    rows_put(runs, &(listed_run){vms__take_number(&row), MODEL_UNKNOWN});
    if (!draft->profile->command) {
        uint64_t realtime_ns = vms__take_number(&row);
        if (!draft->profile->on_clock)
            draft->profile->realtime_ns = realtime_ns;
        draft->profile->command = take_command(draft, &row);
    }
}

static int by_run_then_start(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const listed_process *left = a, *right = b;
    return left->run != right->run ? order_of(left->run, right->run)
                                   : order_of(left->monotonic_ns, right->monotonic_ns);
}

static void read_headers(draft_profile *draft, row_set *listed) {
    g_auto(row_set) runs = KEYED_ROWS(listed_run, id, NULL);
    ROWS_EACH(const file_stream, stream, &draft->index->streams) {
        const vms__chunk *run_chunk = stream_chunk(stream, VMS__CHUNK_RUN);
        if (run_chunk)
            read_run(draft, run_chunk, &runs);
        if (!stream->is_process || !limits_fit(draft->index))
            continue;
        listed_process one = read_header(draft, stream);
        listed_run *run = rows_add(&runs, &(listed_run){one.process.run, MODEL_UNKNOWN});
        run->first_monotonic_ns = MIN(run->first_monotonic_ns, one.monotonic_ns);
        one.run = rows_index(&runs, run);
        rows_put(listed, &one);
    }
    rows_sort(listed, by_run_then_start);
    ROWS_EACH(listed_process, one, listed) {
        const listed_run *run = rows_at(&runs, one->run);
        uint64_t origin = draft->profile->realtime_ns;
        if (draft->profile->on_clock)
            one->process.start_ns = MAX(one->process.realtime_ns, origin) - origin;
        else if (one->monotonic_ns != MODEL_UNKNOWN)
            one->process.start_ns = one->monotonic_ns - run->first_monotonic_ns;
    }
    draft->profile->run_count = runs.count;
}

static bool filter_keeps(const char *filter, const listed_process *one, uint32_t id,
                         uint32_t count) {
    guint64 number;
    if (!filter)
        return true;
    if (g_ascii_string_to_unsigned(filter, 10, 0, G_MAXUINT64, &number, NULL))
        return number == (number < count ? id : one->process.pid);
    return vms__text_matches(filter, one->process.command);
}

static void remember(row_set *keys, uint64_t id, uint32_t run, uint32_t process) {
    process_key *key = rows_add(keys, &(process_key){id, run, process});
    key->process = process;
}

/* Finds the programs that replaced others by exec, which keeps the pid. In a long run a pid may
 * also be used again by chance, but the new process is then mostly a fork, and is passed over. */
static void find_successors(row_set *listed) {
    g_auto(row_set) latest = KEYED_ROWS(process_key, run, NULL);
    ROWS_EACH(listed_process, one, listed) {
        one->process.successor_ns = MODEL_UNKNOWN;
        const process_key *before =
            rows_find(&latest, &(process_key){.id = one->process.pid, .run = one->run});
        if (before && one->process.pid && !one->parent_stream)
            ((listed_process *)rows_at(listed, before->process))->process.successor_ns =
                one->process.start_ns;
        remember(&latest, one->process.pid, one->run, rows_index(listed, one));
    }
}

static void find_forks(row_set *listed) {
    g_auto(row_set) parents = KEYED_ROWS(process_key, run, NULL);
    ROWS_EACH(const listed_process, one, listed)
    if (one->parent_stream)
        remember(&parents, one->parent_stream, one->run, 0);
    ROWS_EACH(listed_process, one, listed)
    one->process.has_forked =
        rows_find(&parents, &(process_key){.id = one->process.stream, .run = one->run});
}

static void add_leg(process_legs *legs, const listed_process *from) {
    if (!(legs->count & (legs->count - 1)))
        legs->first = g_renew(process_leg, legs->first, MAX(1, 2 * (size_t)legs->count));
    /* The clock may have been set back. */
    uint64_t least_ns = legs->count ? legs->first[legs->count - 1].start_ns : 0;
    legs->first[legs->count++] = (process_leg){from->stream, MAX(from->process.start_ns, least_ns)};
}

/* Leaves one row for each process. Its children may name any of its streams as their parent. */
static void join_legs(row_set *listed) {
    g_auto(row_set) by_first = KEYED_ROWS(process_key, run, NULL);
    g_auto(row_set) by_stream = KEYED_ROWS(process_key, run, NULL);
    uint32_t count = 0;
    ROWS_EACH(const listed_process, one, listed) {
        const process_key *key =
            rows_add(&by_first, &(process_key){one->first_stream, one->run, count});
        listed_process *whole = rows_at(listed, key->process);
        if (key->process == count) {
            *whole = *one;
            count++;
        }
        add_leg(&whole->legs, one);
        remember(&by_stream, one->stream->id, one->run, key->process);
    }
    rows_truncate(listed, count);
    ROWS_EACH(listed_process, one, listed) {
        process_key wanted = {.id = one->parent_stream, .run = one->run};
        const process_key *parent = rows_find(&by_stream, &wanted);
        parent = parent ? parent : rows_find(&by_first, &wanted);
        if (one->parent_stream && parent)
            one->parent_stream = ((listed_process *)rows_at(listed, parent->process))->stream->id;
    }
}

/* Processes turn to a new file in no order, and a parent has to come before its children. */
static int by_run_then_age(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const listed_process *left = a, *right = b;
    return left->run != right->run
               ? order_of(left->run, right->run)
               : order_of(left->process.began_earlier ? left->process.pid : UINT64_MAX,
                          right->process.began_earlier ? right->process.pid : UINT64_MAX);
}

static void free_legs(void *legs) { g_free(((process_legs *)legs)->first); }

GArray *list_processes(draft_profile *draft, const char *filter) {
    model *profile = draft->profile;
    g_auto(row_set) listed = ROWS(listed_process, &draft->index->spent);
    g_auto(row_set) by_pid = KEYED_ROWS(process_key, run, NULL);
    g_auto(row_set) by_stream = KEYED_ROWS(process_key, run, NULL);
    read_headers(draft, &listed);
    join_legs(&listed);
    rows_sort(&listed, by_run_then_age);
    find_successors(&listed);
    find_forks(&listed);

    GArray *legs = g_array_new(FALSE, FALSE, sizeof(process_legs));
    g_array_set_clear_func(legs, free_legs);
    profile->processes = g_new0(model_process, listed.count + 1);
    ROWS_EACH(listed_process, one, &listed) {
        g_array_append_val(legs, one->legs);
        one->process.id = rows_index(&listed, one);
        if (!filter_keeps(filter, one, one->process.id, listed.count))
            continue;
        /* Only earlier processes are known here, so parents cannot form a cycle. */
        const process_key *parent =
            rows_find(&by_stream, &(process_key){.id = one->parent_stream, .run = one->run});
        if (!parent && one->parent_pid)
            parent = rows_find(&by_pid, &(process_key){.id = one->parent_pid, .run = one->run});
        one->process.parent = parent ? parent->process : MODEL_NONE;
        remember(&by_pid, one->process.pid, one->run, profile->process_count);
        remember(&by_stream, one->process.stream, one->run, profile->process_count);
        profile->processes[profile->process_count++] = one->process;
    }
    if (!profile->command) {
        profile->command = profile->process_count ? profile->processes[0].command : "";
        if (profile->process_count && !profile->on_clock)
            profile->realtime_ns = profile->processes[0].realtime_ns;
    }
    return legs;
}
