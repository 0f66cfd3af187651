/* `--push`: hands each finished file of a rotation to the sender, which is a program of its own.
 * Without that option every function here does nothing. docs/push.md describes the behaviour. */
#ifndef VMSCOPE_PUSH_PUSH_H
#define VMSCOPE_PUSH_PUSH_H

#include "push/options.h"

/* Checks the options, and the `labels`, which are KEY=VALUE lines or NULL. Returns false after a
 * usage error. It takes the credentials out of the environment, so call it before that is copied
 * and before any thread or process is started. */
bool push_check(const char *labels);

/* Starts the sender, a child process that only push_finish may wait for. Its queue is in `folder`.
 */
void push_start(const char *folder);

/* A file is whole and will not change. Any thread; never waits. */
void push_file(const char *path);

/* Whether the sender has yet to read a file, which must then not be deleted. Any thread. */
bool push_is_waiting(const char *path);

/* Gives the sender a few seconds for what is left, and ends it. */
void push_finish(void);

#endif
