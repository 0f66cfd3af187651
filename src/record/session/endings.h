/* Catches the ways of ending a process that pass by atexit: signals, _exit, exec and daemon. */
#ifndef VMSCOPE_RECORD_SESSION_ENDINGS_H
#define VMSCOPE_RECORD_SESSION_ENDINGS_H

/* Does nothing the second time. It takes the dynamic linker's lock, so hold none of the
 * recorder's. */
void vms__endings_watch(void);

#endif
