/* Opens another process's pipes and files in memory. That process may put any file under a number,
 * and the command may be root, so each is checked before it is opened. Failure is -1. */
#ifndef VMSCOPE_CLI_ATTACH_BORROWED_FILES_H
#define VMSCOPE_CLI_ATTACH_BORROWED_FILES_H

int borrow_pipe(int pid, int number, int flags);
int borrow_memory_file(int pid, int number);
int borrow_memory_file_named(int pid, const char *name);

#endif
