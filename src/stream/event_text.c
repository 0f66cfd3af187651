/* Events in words. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include <vmscope/jit.h>
#include <vmscope/memory.h>
#include <vmscope/reader.h>

const char *vms_event_kind_name(vms_event_kind kind) {
    static const char *const names[VMS_EVENT_KINDS] = {
        [VMS_EVENT_CALL] = "call",
        [VMS_EVENT_REENTER] = "reenter",
        [VMS_EVENT_RETURN] = "return",
        [VMS_EVENT_LEAVE] = "leave",
        [VMS_EVENT_UNWIND] = "unwind",
        [VMS_EVENT_TIER] = "tier",
        [VMS_EVENT_RUN_START] = "run-start",
        [VMS_EVENT_RUN_END] = "run-end",
        [VMS_EVENT_STOP] = "stop",
        [VMS_EVENT_GAP] = "gap",
        [VMS_EVENT_JUMP] = "jump",
        [VMS_EVENT_BACKWARD_JUMP] = "backward-jump",
        [VMS_EVENT_FAILURE] = "failure",
        [VMS_EVENT_INTERRUPT] = "interrupt",
        [VMS_EVENT_FRAME_SAVED] = "frame-saved",
        [VMS_EVENT_CAPTURE] = "capture",
        [VMS_EVENT_RESTORE] = "restore",
        [VMS_EVENT_ALLOC] = "alloc",
        [VMS_EVENT_DEATH] = "death",
        [VMS_EVENT_MOVE] = "move",
        [VMS_EVENT_GC_BEGIN] = "gc-begin",
        [VMS_EVENT_GC_END] = "gc-end",
        [VMS_EVENT_MARK] = "mark",
        [VMS_EVENT_LOCK_WAIT] = "lock-wait",
        [VMS_EVENT_JIT] = "jit",
        [VMS_EVENT_SAMPLE] = "sample",
    };
    return (unsigned)kind < VMS_EVENT_KINDS ? names[kind] : NULL;
}

static const char *jit_event_name(uint64_t kind) {
    static const char *const names[] = {
        [VMS_JIT_OSR] = "osr",
        [VMS_JIT_DEOPT_ONE] = "deopt",
        [VMS_JIT_DEOPT_ALL] = "deopt-all",
        [VMS_JIT_ABORT] = "abort",
        [VMS_JIT_TRAP] = "trap",
        [VMS_JIT_COMPILED] = "compiled",
        [VMS_JIT_BLACKLISTED] = "blacklisted",
        [VMS_JIT_SPECIALISED] = "specialised",
        [VMS_JIT_GENERIC] = "generic",
    };
    return kind < sizeof names / sizeof *names ? names[kind] : "(unknown)";
}

typedef struct phrase_list {
    char *text;
    size_t size;
    size_t length;
} phrase_list;

__attribute__((format(printf, 3, 4))) static void add_phrase(phrase_list *list, bool wanted,
                                                             const char *format, ...) {
    if (!wanted || list->length + 2 >= list->size)
        return;
    if (list->length)
        list->length += (size_t)snprintf(list->text + list->length, 3, ", ");
    va_list arguments;
    va_start(arguments, format);
    int added = vsnprintf(list->text + list->length, list->size - list->length, format, arguments);
    va_end(arguments);
    list->length += added > 0 ? (size_t)added : 0;
}

static void add_particulars(phrase_list *list, const vms_event *event) {
    switch (event->kind) {
    case VMS_EVENT_CALL:
        add_phrase(list, event->count != VMS_UNKNOWN, "%" PRIu64 " argument%s", event->count,
                   event->count == 1 ? "" : "s");
        break;
    case VMS_EVENT_GAP:
        add_phrase(list, true, "events are missing");
        break;
    case VMS_EVENT_JUMP:
    case VMS_EVENT_BACKWARD_JUMP:
        add_phrase(list, true, "to %" PRIu64, event->id);
        break;
    case VMS_EVENT_CAPTURE:
    case VMS_EVENT_RESTORE:
        add_phrase(list, true, "continuation %" PRIu64, event->id);
        break;
    case VMS_EVENT_FRAME_SAVED:
    case VMS_EVENT_ALLOC:
    case VMS_EVENT_DEATH:
    case VMS_EVENT_MOVE:
        add_phrase(list, event->amount, "%" PRIu64 " bytes", event->amount);
        add_phrase(list, event->id, "object %#" PRIx64, event->id);
        add_phrase(list, event->new_id, "to %#" PRIx64, event->new_id);
        add_phrase(list, event->flags & VMS_OBJECT_REPLACED, "replaced");
        break;
    case VMS_EVENT_GC_BEGIN:
    case VMS_EVENT_GC_END:
        add_phrase(list, true, "collection %" PRIu64, event->id);
        add_phrase(list, event->flags & VMS_GC_FULL, "full");
        add_phrase(list, event->flags & VMS_GC_INCREMENTAL, "incremental");
        add_phrase(list, event->flags & VMS_GC_ESTIMATED, "estimated");
        break;
    case VMS_EVENT_MARK:
        add_phrase(list, true, "%s", event->text);
        break;
    case VMS_EVENT_LOCK_WAIT:
        add_phrase(list, true, "%" PRIu64 " ns", event->amount);
        break;
    case VMS_EVENT_JIT:
        add_phrase(list, event->count > 1, "%" PRIu64 " times", event->count);
        break;
    default:
        break;
    }
}

const char *vms_event_detail(const vms_reader *reader, const vms_event *event, char *buffer,
                             size_t size) {
    if (!size)
        return buffer;
    buffer[0] = '\0';
    phrase_list list = {buffer, size, 0};
    add_phrase(&list, event->kind == VMS_EVENT_JIT, "%s", jit_event_name(event->id));
    if (event->label) {
        const char *label = vms_reader_label(reader, event->process, event->label);
        add_phrase(&list, true, "%s", label ? label : "(unnamed)");
    }
    if (event->kind == VMS_EVENT_TIER || event->kind == VMS_EVENT_SAMPLE) {
        const char *tier = vms_reader_tier(reader, event->process, event->tier);
        add_phrase(&list, true, "%s", tier ? tier : "(unnamed)");
    }
    add_particulars(&list, event);
    add_phrase(&list, event->line, "line %" PRIu32, event->line);
    return buffer;
}
