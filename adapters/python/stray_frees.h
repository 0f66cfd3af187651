/* Frees on a thread that has run no Python code, as when a C++ library drops an object. Without the
 * global lock it cannot borrow another's vms_thread, and a free that is left out looks like a leak.
 */
#ifndef VMSCOPE_PYTHON_STRAY_FREES_H
#define VMSCOPE_PYTHON_STRAY_FREES_H

void stray_frees_report(const void *block);

/* Needs the world stopped. */
void stray_frees_end(void);

#endif
