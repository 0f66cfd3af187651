/* Machine frames for an event that its own thread has located, such as an allocation. */
#ifndef VMSCOPE_RECORD_NATIVE_EVENTS_H
#define VMSCOPE_RECORD_NATIVE_EVENTS_H

typedef struct vms__native_events vms__native_events;

/* `events` may be NULL. */
void vms__native_events_free(vms__native_events *events);

#endif
