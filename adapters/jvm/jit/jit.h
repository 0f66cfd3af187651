/* What HotSpot's compilers do: compilations, deoptimisations and the receiver types of calls. None
 * of it calls into the VM, so any thread may use these. */
#ifndef VMH_JIT_H
#define VMH_JIT_H

/* Records `jit` and `types`, if the session asks for them. The VM may still be starting. */
void jit_start(void);

/* For each periodic update of the file. */
void jit_flush(void);

/* Call it before vms_stop. jit_start may then run again. */
void jit_stop(void);

#endif
