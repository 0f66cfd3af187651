/* Events that only the trace holds. With `trace` recorded, the probes of the other headers write
 * their own events. Everything here is owner only, and does nothing without `trace`. */
#ifndef VMSCOPE_TRACE_H
#define VMSCOPE_TRACE_H

#include "thread.h"

VMS_BEGIN_API

/* Gives the argument count of the next call or tail call. */
VMS_API void vms_trace_arguments(vms_thread *thread, uint32_t count) VMS_OR_NOTHING;

/* A jump within the running function, to `target`: a line or an instruction's position. */
VMS_API void vms_trace_jump(vms_thread *thread, uint32_t target, bool backward) VMS_OR_NOTHING;

/* An error was raised. `what` may be 0. */
VMS_API void vms_trace_failure(vms_thread *thread, vms_label what) VMS_OR_NOTHING;

/* A signal or a timer took control from the program. `what` may be 0. */
VMS_API void vms_trace_interrupt(vms_thread *thread, vms_label what) VMS_OR_NOTHING;

/* The thread starts or ends a stretch of execution, as when it gains or loses a global lock. */
VMS_API void vms_trace_running(vms_thread *thread, bool running) VMS_OR_NOTHING;

/* The running frame was copied to the heap, as the object at `address`. */
VMS_API void vms_trace_frame_saved(vms_thread *thread, uintptr_t address) VMS_OR_NOTHING;

/* A mark of the program's own. The text is copied, up to 1,024 bytes. */
VMS_API void vms_trace_mark(vms_thread *thread, const char *text) VMS_OR_NOTHING;

/* Stops tracing on every thread, or starts it again. All else goes on being recorded. Any thread
 * may call this. VMS_UNSUPPORTED unless `trace` is recorded. */
VMS_API vms_status vms_trace_enable(vms_recording *recording, bool enabled) VMS_OR(VMS_OFF);

VMS_END_API

#endif
