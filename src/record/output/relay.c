#include "record/output/relay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/support.h"
#include "format/packet.h"

typedef struct relay {
    vms__outlet outlet;
    vms__file pipe;
    char profile[];
} relay;

/* Sends as much as fits in one packet, and takes that off `*size`. */
static int send_packet(vms__file *pipe, unsigned flags, const void *bytes, size_t *size) {
    if (!vms__file_is_ours(pipe))
        return EPIPE;
    vms__packet packet;
    size_t taken = vms__min(*size, sizeof packet.bytes), written;
    *size -= taken;
    flags |= *size ? 0 : VMS__PACKET_LAST;
    packet.header = (vms__packet_header){(uint32_t)getpid(), (uint16_t)flags, (uint16_t)taken};
    memcpy(packet.bytes, bytes, taken);
    return vms__file_write(pipe, &packet, sizeof packet.header + taken, -1, &written);
}

/* Once the command has gone, nobody wants the profile, and the recording is about to end. */
static vms_status write_to_relay(vms__outlet *outlet, const void *bytes, size_t size,
                                 size_t *written) {
    int error = 0;
    for (size_t left = size; left && !error;)
        error = send_packet(&((relay *)outlet)->pipe, left == size ? VMS__PACKET_FIRST : 0,
                            (const char *)bytes + size - left, &left);
    *written = error == EAGAIN ? 0 : size;
    return error == EAGAIN ? vms__fail(VMS_IO_ERROR, "vmscope attach does not read") : VMS_OK;
}

static void begin_in_relay(vms__outlet *outlet) { (void)outlet; }

static void end_in_relay(vms__outlet *outlet) {
    send_packet(&((relay *)outlet)->pipe, VMS__PACKET_GOODBYE, "", &(size_t){0});
}

static vms_status copy_from_relay(vms__outlet *outlet, const char *path) {
    (void)outlet, (void)path;
    return vms__fail(VMS_INVALID, "the profile went to vmscope attach, and cannot be read back");
}

static void close_relay(vms__outlet *outlet) { free(outlet); }

vms_status vms__relay_open(const vms__file *pipe, const char *profile, vms__outlet **outlet) {
    static const vms__outlet_kind kind = {begin_in_relay, end_in_relay, write_to_relay,
                                          copy_from_relay, close_relay};
    size_t size = strlen(profile) + 1;
    relay *made = malloc(sizeof *made + size);
    if (!made)
        return vms__fail(VMS_NO_MEMORY, "out of memory");
    *made = (relay){{&kind, .path = made->profile}, *pipe};
    memcpy(made->profile, profile, size);
    *outlet = &made->outlet;
    return VMS_OK;
}

void vms__relay_say_ready(vms__file *pipe) {
    send_packet(pipe, VMS__PACKET_READY, "", &(size_t){0});
}

void vms__relay_refuse(vms__file *pipe, const char *reason) {
    send_packet(pipe, VMS__PACKET_REFUSAL, reason, &(size_t){strlen(reason)});
}
