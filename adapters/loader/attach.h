/* How `vmscope attach` and the loader meet.
 *
 * They share no file system and no network, and nothing that anyone else could find. The process
 * makes pipes and files in memory, and the command opens them through /proc/PID/fd, which the
 * kernel allows the process's owner and root alone.
 *
 *   1. The command starts a thread in the process, which makes two files: the note and the image.
 *   2. The command copies the loader into the image, and seals it. The thread calls the loader.
 *   3. The loader writes ATTACH_READY on the note, with the descriptors of two pipes and of an
 *      image for the adapter. Any other line there, now or later, says why it has given up.
 *   4. The command fills that image, and sends an attach_request and the options. */
#ifndef VMSCOPE_LOADER_ATTACH_H
#define VMSCOPE_LOADER_ATTACH_H

#include <stdint.h>

#define ATTACH_LOADER_FILE "vmscope-loader.so"

/* The number changes with anything in this file, because a loader stays in its process. */
#define ATTACH_LOADER_ENTRY "vmscope_loader_attach_1"

/* Three descriptors follow this word: a pipe to the command, a pipe from it, and the adapter's
 * image. */
#define ATTACH_READY "ready"

enum { ATTACH_MOST_OPTION_BYTES = 48 << 10 };

typedef struct attach_request {
    uint64_t runtime;        /* An address in the runtime's own object. */
    uint32_t options_size;   /* As vms_channel has them. */
    char adapter_name[64];   /* Under an adapter root, such as "lua/5.3/vmscope.so". */
    char adapter_path[1024]; /* Empty if the process cannot see the file. */
} attach_request;

#endif
