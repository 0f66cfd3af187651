/* Decodes the trace of one thread, an event at a time. */
#ifndef VMSCOPE_STREAM_CURSOR_H
#define VMSCOPE_STREAM_CURSOR_H

#include "stream/cursor_state.h"

/* `first` to `last` are all the pieces of one thread. Nothing is allocated until it advances. */
void vms__cursor_init(vms__cursor *cursor, const vms_reader *reader, const vms__piece *first,
                      const vms__piece *last);

/* Sets cursor->event to the next event. False at the end, or with out_of_memory set. */
bool vms__cursor_advance(vms__cursor *cursor);

/* May be called more than once. */
void vms__cursor_release(vms__cursor *cursor);

#endif
