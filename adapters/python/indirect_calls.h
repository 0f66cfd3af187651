/* Calls of C functions that Python 3.11 keeps from its profile function: those through `__call__`,
 * and through a method that the program bound by hand. Later versions announce them. */
#ifndef VMSCOPE_PYTHON_INDIRECT_CALLS_H
#define VMSCOPE_PYTHON_INDIRECT_CALLS_H

/* The patches stay for the life of the process. */
void indirect_calls_install(void);

#endif
