/* Rewrites what a stream repeats in every interval, so that each thing is said once. The ids stay
 * the stream's own, so no name has to be looked up. */
#ifndef VMSCOPE_MERGE_COMPACT_H
#define VMSCOPE_MERGE_COMPACT_H

#include "format/encode.h"
#include "read/streams.h"

/* True for the types of chunk that compact_stream's output stands for. */
bool compact_replaces(vms__chunk_type type);

/* Afterwards limits_fit tells whether there was memory for all of it. */
void compact_stream(vms__encoder *out, const file_stream *stream, stream_index *index);

/* The part of compact_stream that writes metrics and details. */
void compact_figures(vms__encoder *out, const file_stream *stream, stream_index *index);

/* Ends a row with fields that are copied as they are. */
void row_end_with(vms__encoder *out, vms__span fields);

#endif
