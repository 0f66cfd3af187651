/* Waits for the locks of the threading module, and for all that is built on them. */
#ifndef VMSCOPE_PYTHON_LOCKS_H
#define VMSCOPE_PYTHON_LOCKS_H

/* Does nothing unless locks are recorded. Needs the global lock. */
void locks_install(void);

#endif
