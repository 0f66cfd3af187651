/* The frames that throws.c has put on the recorder's stack before Python announced them. Needs the
 * global lock. */
#ifndef VMSCOPE_PYTHON_EARLY_FRAMES_H
#define VMSCOPE_PYTHON_EARLY_FRAMES_H

#include "cpython.h"

bool early_frames_has(const py_frame *frame);

/* Call detour_update afterwards. */
void early_frames_add(const py_frame *frame);

/* True if the frame was one of them. It then no longer is. */
bool early_frames_claim(const py_frame *frame);

void early_frames_forget_all(void);

#endif
