/* Puts the traces that samples find running into the recorder's code map. LuaJIT announces a new
 * trace only to one handler, which may be the program's, and the samples need no handler. */
#ifndef VMSCOPE_LUAJIT_TRACE_CODE_H
#define VMSCOPE_LUAJIT_TRACE_CODE_H

#include "layout.h"

/* Safe in signal handlers. */
void vmj_trace_code_notice(const vmj_trace *trace);

/* Adds those that have been noticed. Each replaces the flushed traces that lay where it does. */
void vmj_trace_code_map(void);

#endif
