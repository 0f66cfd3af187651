/* Reads the profiles that HotSpot keeps for its own compilers, while the VM runs on. Every read is
 * a safe one, since a class may be unloaded meanwhile. */
#ifndef VMH_METHOD_DATA_H
#define VMH_METHOD_DATA_H

#include <vmscope/vmscope.h>

enum { MOST_RECEIVER_ROWS = 8 };

typedef struct receiver_row {
    uintptr_t klass; /* 0 in a free row. */
    uint64_t count;
} receiver_row;

typedef struct call_profile {
    uintptr_t method;
    int bci;
    size_t width;  /* The number of rows. */
    uint64_t rest; /* Calls that no row has counted. */
    receiver_row rows[MOST_RECEIVER_ROWS];
} call_profile;

/* The number of types that the VM tells apart at each call; 0 if it keeps no profiles. */
size_t method_data_width(void);

/* Visits each virtual or interface call of every method that has a profile. Returns how many
 * classes and methods could not be read. */
uint64_t method_data_visit(void (*visit)(void *context, const call_profile *call), void *context);

/* What the call names, such as "receiver of Shape.area". */
vms_label method_data_operand(const call_profile *call);

#endif
