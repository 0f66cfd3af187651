/* read-trace PROFILE
 *
 * Streams a trace, and prints the slowest single call of each function: the one that a profile's
 * totals average away. Record one with `vmscope run --record trace -- COMMAND`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <vmscope/map.h>
#include <vmscope/reader.h>

typedef struct slowest_calls {
    vms_map entered_ns; /* By thread and depth. */
    vms_map longest_ns; /* By process and function. */
    uint64_t events;
    bool out_of_memory;
} slowest_calls;

static bool take_event(void *context, const vms_event *event) {
    slowest_calls *calls = context;
    uintptr_t process = (uintptr_t)event->process + 1; /* A map's first key is never 0. */
    uintptr_t thread = process << 32 | event->thread;
    calls->events++;
    if (event->kind == VMS_EVENT_CALL || event->kind == VMS_EVENT_REENTER) {
        calls->out_of_memory =
            !vms_map_put(&calls->entered_ns, thread, event->depth, event->time_ns);
    } else if (event->kind == VMS_EVENT_RETURN || event->kind == VMS_EVENT_LEAVE ||
               event->kind == VMS_EVENT_UNWIND) {
        uint64_t took_ns = event->time_ns - vms_map_get(&calls->entered_ns, thread, event->depth);
        if (took_ns > vms_map_get(&calls->longest_ns, process, event->fn))
            calls->out_of_memory = !vms_map_put(&calls->longest_ns, process, event->fn, took_ns);
    }
    return !calls->out_of_memory;
}

/* Names are the profiled program's own bytes, and could steer a terminal. */
static void print_text(const char *text) {
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' ? '?' : *text);
}

static bool print_function(void *reader, vms_map_entry *entry) {
    vms_fn_info function = vms_reader_fn(reader, (uint32_t)entry->key - 1, (vms_fn)entry->subkey);
    printf("%12" PRIu64 " ns  ", entry->value);
    print_text(function.name ? function.name : "(unnamed)");
    if (function.file) {
        fputs("  ", stdout);
        print_text(function.file);
        printf(":%" PRIu32, function.line);
    }
    putchar('\n');
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: read-trace PROFILE | sort -rn\n", stderr);
        return 2;
    }
    vms_reader *reader;
    slowest_calls calls = {0};
    const char *failure = NULL;
    if (vms_reader_open(argv[1], &reader) != VMS_OK ||
        vms_reader_events(reader, take_event, &calls) != VMS_OK)
        failure = vms_error();
    else if (calls.out_of_memory)
        failure = "out of memory";
    else if (!calls.events)
        failure = "the profile has no trace; record one with --record trace";

    if (failure)
        fprintf(stderr, "read-trace: %s\n", failure);
    else
        vms_map_visit(&calls.longest_ns, print_function, reader);
    vms_map_clear(&calls.entered_ns);
    vms_map_clear(&calls.longest_ns);
    vms_reader_close(reader);
    return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}
