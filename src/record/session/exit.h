#ifndef VMSCOPE_RECORD_SESSION_EXIT_H
#define VMSCOPE_RECORD_SESSION_EXIT_H

/* For atexit: stops the active recording, unless that would keep the process from ending. */
void vms__stop_at_exit(void);

#endif
