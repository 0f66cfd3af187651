/* Allocations, and the moves and deaths of objects. */
#ifndef VMSCOPE_MOAR_OBJECTS_H
#define VMSCOPE_MOAR_OBJECTS_H

/* Brings the sizes of live objects up to date for the last census. */
void objects_measure_at_exit(void);

#endif
