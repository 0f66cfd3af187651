/* What --from and --to mean. */
#ifndef VMSCOPE_CLI_STRETCH_OPTION_H
#define VMSCOPE_CLI_STRETCH_OPTION_H

#include "read/folder.h"

/* True for "03:10", "yesterday" or "10m ago", and false for NULL or a time since the start. */
bool stretch_is_clock_time(const char *text);

/* Ends the program, as wrong usage, unless `text` is NULL or a time of either kind. */
void stretch_check(const char *option, const char *text);

/* The stretch between two checked times, since 1970, with 0 for one that is NULL. A time with no
 * date is on the last day that the folder has it. An empty stretch is wrong usage. */
model_span stretch_resolve(profile_folder *folder, const char *from, const char *to);

/* Where a stretch starts that is compared with one from `later_ns`. A day alone takes its time of
 * day from that, and a time alone is the last such time before it. */
uint64_t stretch_baseline(profile_folder *folder, const char *text, uint64_t later_ns);

#endif
