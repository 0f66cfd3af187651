/* Keeps the profile whole across os.fork, os.exec and os._exit. */
#ifndef VMSCOPE_PYTHON_PROCESS_H
#define VMSCOPE_PYTHON_PROCESS_H

/* Needs the global lock. */
void process_install(void);

#endif
