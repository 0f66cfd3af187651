/* A line on standard error that appears, on a terminal only, once work has taken a second. */
#ifndef VMSCOPE_CLI_PROGRESS_H
#define VMSCOPE_CLI_PROGRESS_H

/* Starts a step, such as "reading". The label must last until the next step. A thread does the
 * drawing, so a step that cannot tell how far it is needs no other call. */
void progress_begin(const char *label);

/* How much of the step is done, from 0 to 1. Cheap. */
void progress_set(double fraction);

/* Erases the line. Call it before printing; tables, paragraphs and errors do. Harmless twice. */
void progress_end(void);

#endif
