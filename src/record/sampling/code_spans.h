/* The lines and inlined frames of one piece of code, in a single block that never changes. */
#ifndef VMSCOPE_RECORD_SAMPLING_CODE_SPANS_H
#define VMSCOPE_RECORD_SAMPLING_CODE_SPANS_H

#include <vmscope/samples.h>

typedef struct vms__code_spans vms__code_spans;

/* For free(). NULL without memory, or if the offsets fall. */
vms__code_spans *vms__code_spans_copy(const vms_code_span *spans, size_t count);

/* Its depth is 0 if no span holds `offset`. Takes NULL too. Safe in signal handlers. */
vms_code_span vms__code_span_at(const vms__code_spans *spans, size_t offset);

#endif
