/* For an adapter that `vmscope attach` loads into a process that is already running. */
#ifndef VMSCOPE_ATTACH_H
#define VMSCOPE_ATTACH_H

#include "base.h"

VMS_BEGIN_API

/* The connection to the command. The loader makes it, and an adapter only passes it on. */
typedef struct vms_channel {
    size_t size;
    int to_command;      /* A pipe that takes the profile. */
    int from_command;    /* A pipe that is closed when the recording is to end. */
    const char *options; /* Names and values in turn, each with its NUL, and then an empty name. */
} vms_channel;

/* An adapter defines and exports this function, and calls vms_attach_serve from it. The loader
 * calls it once for each attach, on a new thread that the VM does not know, with every signal
 * blocked. No thread of the program is stopped meanwhile. */
typedef void vms_attach_entry(const vms_channel *channel);
#define VMS_ATTACH_ENTRY "vmscope_attach"

/* Takes the channel over and calls `start`, which gives NULL, or why it cannot record: a phrase
 * such as "its Lua is not 5.3". From then on, vms_start with NULL options joins the command's
 * recording, on any thread, as it would under `vmscope run`. So `start` may start the recording
 * itself, or leave that to the next of the VM's threads that runs. This returns once a recording
 * has begun, or the command has gone. vms_start gives VMS_OFF after that.
 *
 * When the command ends the recording, or dies, `stop` is called once, again on a thread that the
 * VM does not know, and also in each forked child that has been recording. It is called even if no
 * recording ever began, but not after `start` has failed, or after the adapter's own vms_stop. It
 * must take the hooks out and call vms_stop, or see to it that one of the VM's threads does. */
VMS_API void vms_attach_serve(const vms_channel *channel, const char *(*start)(void),
                              void (*stop)(void)) VMS_OR_NOTHING;

/* True from the call of `start` until the command has gone. A `start` that waits for the VM asks
 * this to know when to give up. Any thread. */
VMS_API bool vms_attach_is_wanted(void) VMS_OR(false);

VMS_END_API

#endif
