#include "read/limits.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "read/model.h"

/* With no more than this, every array's length fits in 32 bits. */
#define MOST_MEMORY ((uint64_t)32 << 30)

static uint64_t mapped_bytes(void) {
    g_autofree char *pages = NULL;
    if (!g_file_get_contents("/proc/self/statm", &pages, NULL, NULL))
        return 0;
    return strtoull(pages, NULL, 10) * (uint64_t)getpagesize();
}

uint64_t limits_system_memory(void) {
    uint64_t memory = MIN(MOST_MEMORY, (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize());
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) == 0)
        memory = MIN(memory, limit.rlim_cur);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        uint64_t used = mapped_bytes();
        memory = MIN(memory, limit.rlim_cur - MIN(used, limit.rlim_cur));
    }
    return memory;
}

bool limits_check_memory(stream_index *index, const char *name, GError **error) {
    if (limits_fit(index))
        return true;
    g_set_error(error, MODEL_ERROR, MODEL_ERROR_LIMIT,
                "%s is too large for the %" G_GUINT64_FORMAT " MB of memory that vmscope may use",
                name, index->memory_cap / 1000000);
    return false;
}

static uint64_t count_rows(const stream_index *index, vms__chunk_type type, uint64_t limit) {
    uint64_t count = 0;
    ROWS_EACH(const file_stream, stream, &index->streams)
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        if (chunk->header.type != type)
            continue;
        vms__span payload = chunk->payload, row;
        if (type == VMS__CHUNK_NODES)
            vms__take_span(&payload);
        while (count <= limit && vms__take_row(&payload, &row))
            count++;
    }
    return count;
}

bool limits_check_counts(const stream_index *index, const char *name, GError **error) {
    static const struct {
        vms__chunk_type type;
        unsigned most;
        const char *what;
    } limits[] = {{VMS__CHUNK_STREAM, LIMIT_PROCESSES, "processes"},
                  {VMS__CHUNK_NODES, LIMIT_NODES, "nodes"},
                  {VMS__CHUNK_FUNCTIONS, LIMIT_NAMES, "functions"},
                  {VMS__CHUNK_LABELS, LIMIT_NAMES, "labels"}};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (count_rows(index, limits[i].type, limits[i].most) > limits[i].most) {
            g_set_error(error, MODEL_ERROR, MODEL_ERROR_LIMIT,
                        "%s is past the limit of %u million %s", name, limits[i].most / 1000000,
                        limits[i].what);
            return false;
        }
    return true;
}
