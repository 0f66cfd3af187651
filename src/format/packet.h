/* What an attached process sends to `vmscope attach`. Its forked children share the pipe, and the
 * kernel keeps a write in one piece only up to PIPE_BUF, so all that they say is cut into packets.
 */
#ifndef VMSCOPE_FORMAT_PACKET_H
#define VMSCOPE_FORMAT_PACKET_H

#include <limits.h>
#include <stdint.h>

enum {
    /* The first packet of a run of whole chunks. Any unfinished run before it was cut short. */
    VMS__PACKET_FIRST = 1 << 0,
    VMS__PACKET_LAST = 1 << 1,    /* The last packet of such a run. */
    VMS__PACKET_GOODBYE = 1 << 2, /* The sender has ended its stream. */
    VMS__PACKET_READY = 1 << 3,   /* Its adapter has finished starting. */
    VMS__PACKET_REFUSAL = 1 << 4  /* The bytes are a phrase that says why it cannot record. */
};

typedef struct vms__packet_header {
    uint32_t sender; /* Its pid, as it sees that itself. */
    uint16_t flags;
    uint16_t size; /* Of the bytes that follow. */
} vms__packet_header;

typedef struct vms__packet {
    vms__packet_header header;
    uint8_t bytes[PIPE_BUF - sizeof(vms__packet_header)];
} vms__packet;

#endif
