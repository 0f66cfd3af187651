#include "record/sampling/code_spans.h"

#include <stdlib.h>

struct vms__code_spans {
    size_t count;
    vms_code_span all[]; /* Their frames follow them. */
};

vms__code_spans *vms__code_spans_copy(const vms_code_span *spans, size_t count) {
    size_t size = sizeof(vms__code_spans) + count * sizeof *spans;
    for (size_t i = 0; i < count; i++) {
        if ((i && spans[i].offset < spans[i - 1].offset) ||
            spans[i].depth > (SIZE_MAX - size) / sizeof(vms_location))
            return NULL;
        size += spans[i].depth * sizeof(vms_location);
    }
    vms__code_spans *copy = malloc(size);
    if (!copy)
        return NULL;
    copy->count = count;
    vms_location *next = (vms_location *)(copy->all + count);
    for (size_t i = 0; i < count; i++) {
        copy->all[i] = (vms_code_span){spans[i].offset, next, spans[i].depth};
        for (size_t frame = 0; frame < spans[i].depth; frame++)
            *next++ = spans[i].frames[frame];
    }
    return copy;
}

vms_code_span vms__code_span_at(const vms__code_spans *spans, size_t offset) {
    size_t after = 0;
    for (size_t high = spans ? spans->count : 0; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (spans->all[middle].offset <= offset)
            after = middle + 1;
        else
            high = middle;
    }
    return after ? spans->all[after - 1] : (vms_code_span){0, NULL, 0};
}
