/* Profiling for programs that embed Lua. Link the adapter for your version, such as
 * libvmscope-lua5.4.a, and then libvmscope.
 *
 * Call these on the OS thread that runs the state. Like most of Lua's own API, they raise a Lua
 * error if the state runs out of memory. */
#ifndef VMSCOPE_LUA_H
#define VMSCOPE_LUA_H

#include "recording.h"

VMS_BEGIN_API

struct lua_State;

/* Records `L` and its coroutines as a thread called `name`, until vms_lua_detach or lua_close. Open
 * the standard libraries and set any hook or allocator of your own first.
 *
 * The first state starts a recording, as vms_start does: NULL options mean those of `vmscope run`,
 * and give VMS_OFF outside it. Further states join that recording, and their options are not used.
 * vms_active gives the recording to C code, and `require "vmscope"` to Lua code. */
VMS_API vms_status vms_lua_attach(struct lua_State *L, const char *name, const vms_options *options)
    VMS_OR(VMS_OFF);

/* Stops recording `L`. The last state to leave stops the recording. */
VMS_API vms_status vms_lua_detach(struct lua_State *L) VMS_OR(VMS_OFF);

/* Says that `L` runs from now on, on the calling OS thread. A host that moves a state to another OS
 * thread calls this there first. A host that calls lua_resume itself calls this before it, with the
 * coroutine, and after it, with the resumer. */
VMS_API void vms_lua_running(struct lua_State *L) VMS_OR_NOTHING;

/* Opens the `vmscope` module, for hosts that want it without attaching first. */
VMS_API int luaopen_vmscope(struct lua_State *L) VMS_OR(0);

VMS_END_API

#endif
