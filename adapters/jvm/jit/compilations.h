/* Turns the lines of the VM's compilation log into events. Those named "on" are listeners: see
 * event_log.h. */
#ifndef VMH_COMPILATIONS_H
#define VMH_COMPILATIONS_H

#include <stdint.h>

/* Any ready-made line that the process copies. The log gets one when a compilation begins, and one
 * after a failure. */
void compilations_on_line(const char *line);

void compilations_on_failure(int id, const char *reason);
void compilations_on_code(int id, uintptr_t nmethod);

/* Call these just after listening begins, and just before it ends. compilations_check_tally reports
 * as lost any compilation that the VM has counted and that was not heard. */
void compilations_start_tally(void);
void compilations_check_tally(void);

#endif
