/* The classes of receivers and arguments, and the methods reached, for each line that calls. */
#ifndef VMSCOPE_RUBY_TYPES_H
#define VMSCOPE_RUBY_TYPES_H

#include <stdbool.h>

/* Adds or removes the hook, which keeps a JIT from running as the call hooks do. */
void types_enable(bool enabled);

/* Reports the calls that were passed over since the last time. */
void types_report_losses(void);

/* Ends every site. */
void types_forget(void);

#endif
