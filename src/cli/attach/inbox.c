#include "cli/attach/inbox.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "format/packet.h"

void inbox_init(inbox *box) {
    *box = (inbox){.unread = g_byte_array_new(),
                   .senders =
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref)};
}

void inbox_clear(inbox *box) {
    g_byte_array_unref(box->unread);
    g_hash_table_unref(box->senders);
    g_free(box->refusal);
}

static void append_to_profile(int profile, const GByteArray *chunks) {
    static bool has_complained;
    for (ssize_t at = 0, count; at < (ssize_t)chunks->len; at += count)
        if ((count = write(profile, chunks->data + at, chunks->len - (size_t)at)) <= 0) {
            if (!has_complained)
                cli_warn("part of the profile is lost: %s", g_strerror(errno));
            has_complained = true;
            return;
        }
}

static void take_packet(inbox *box, vms__packet_header header, const uint8_t *bytes, int profile) {
    gpointer sender = GUINT_TO_POINTER(header.sender);
    if (header.flags & VMS__PACKET_REFUSAL) {
        if (!box->refusal)
            box->refusal = g_strndup((const char *)bytes, header.size);
        return;
    }
    if (header.flags & VMS__PACKET_READY) {
        box->is_ready = true;
        return;
    }
    if (header.flags & VMS__PACKET_GOODBYE) {
        g_hash_table_remove(box->senders, sender);
        return;
    }
    if (header.flags & VMS__PACKET_FIRST)
        g_hash_table_insert(box->senders, sender, g_byte_array_new());
    GByteArray *chunks = g_hash_table_lookup(box->senders, sender);
    if (!chunks)
        return;
    g_byte_array_append(chunks, bytes, header.size);
    if (header.flags & VMS__PACKET_LAST) {
        append_to_profile(profile, chunks);
        g_byte_array_set_size(chunks, 0);
        box->has_begun = true;
    }
}

bool inbox_receive(inbox *box, int pipe, int profile) {
    uint8_t bytes[64 << 10];
    ssize_t size = read(pipe, bytes, sizeof bytes);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    GByteArray *unread = g_byte_array_append(box->unread, bytes, (guint)size);
    guint at = 0;
    for (vms__packet_header header; unread->len - at >= sizeof header;
         at += sizeof header + header.size) {
        memcpy(&header, unread->data + at, sizeof header);
        if (unread->len - at - sizeof header < header.size)
            break;
        take_packet(box, header, unread->data + at + sizeof header, profile);
    }
    g_byte_array_remove_range(unread, 0, at);
    return true;
}
