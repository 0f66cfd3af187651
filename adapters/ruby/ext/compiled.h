/* What samples show of a JIT's code. A postponed job throws every running frame out of compiled
 * code, and a long loop would then stay in the interpreter. So jobs wait for a moment when none
 * runs. */
#ifndef VMSCOPE_RUBY_COMPILED_H
#define VMSCOPE_RUBY_COMPILED_H

#include "walked_frame.h"

/* For each walk that name_stack is given, before it is named. Sets the tier of a frame that ZJIT
 * was running. With `wants_names`, it remembers generated code for compiled_holds. */
void compiled_note_walk(vms_naming *naming, bool wants_names);

/* True if the latest sample of a running thread had frames that may be compiled. */
bool compiled_is_running(void);

/* True for an instruction on a page of generated code that has been remembered since the last true
 * result. Safe in signal handlers. */
bool compiled_holds(uintptr_t address);

#endif
