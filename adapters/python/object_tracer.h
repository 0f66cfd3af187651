/* From 3.13 Python announces each object's birth and death. That gives allocations their classes,
 * and shows the objects that it reuses. Needs the global lock, and does nothing before 3.13. */
#ifndef VMSCOPE_PYTHON_OBJECT_TRACER_H
#define VMSCOPE_PYTHON_OBJECT_TRACER_H

void object_tracer_start(void);

/* Sets the tracer again. There is one for the process, and tracemalloc takes it when it
 * starts and clears it when it stops. Events are passed on to the tracer that this displaces. */
void object_tracer_keep(void);

void object_tracer_stop(void);

#endif
