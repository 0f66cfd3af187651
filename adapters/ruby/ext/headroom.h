/* Keeps a machine stack overflow out of the adapter and the recorder. Ruby leaves one by longjmp
 * from a signal handler, past any lock that is held, so work near the limit moves to a spare stack.
 */
#ifndef VMSCOPE_RUBY_HEADROOM_H
#define VMSCOPE_RUBY_HEADROOM_H

#include <stdbool.h>

/* Call it on each thread but the main one, as it begins. */
void headroom_measure_thread(void);

/* True near the end of the running fiber's machine stack. For Ruby's own threads. */
bool headroom_is_short(void);

/* Calls `body` with stack to spare. It must not allocate a Ruby object, raise or run Ruby code: the
 * collector could not scan the spare stack. */
void headroom_call(void (*body)(const void *argument), const void *argument);

/* As headroom_call, but always on the spare stack. It is for a signal handler, whose own stack is
 * small. */
void headroom_call_on_spare(void (*body)(const void *argument), const void *argument);

#endif
