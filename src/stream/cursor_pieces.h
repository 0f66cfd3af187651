/* Gives a cursor its thread's bytes, a piece at a time, and notices where some are missing. */
#ifndef VMSCOPE_STREAM_CURSOR_PIECES_H
#define VMSCOPE_STREAM_CURSOR_PIECES_H

#include "stream/cursor_state.h"

/* Sets the cursor's bytes, unless the piece is a repeat, unreadable, or past a missing one. */
void vms__cursor_take_piece(vms__cursor *cursor, const vms__piece *piece);

/* Makes the cursor leave all its frames, and then give an event of `kind`. */
void vms__cursor_break_off(vms__cursor *cursor, vms_event_kind kind);

#endif
