/* The one recording that the states of a process share. */
#ifndef VMJ_RECORDING_H
#define VMJ_RECORDING_H

#include "runtime.h"
#include "states.h"

/* Measures this LuaJIT the first time, and looks for its words until they are found. False if it
 * cannot be profiled. `module_path` is a state's package.path, or NULL. */
bool vmj_runtime_inspect(const char *module_path);

void vmj_recording_note_missing_words(vms_recording *recording);

/* Counts one more member, and starts the recording if `start` may not join one. The caller releases
 * `*recording`. */
vms_status vmj_recording_join(const vml_start *start, vms_recording **recording);

/* The last member to leave stops the recording, unless more may come. */
vms_status vmj_recording_leave(vms_recording *recording, bool expects_more);

/* Whether the recording goes on for other members than the caller. */
bool vmj_recording_has_others(void);

/* Starts a recording that lasts until vmj_recording_end, whoever joins and leaves. States that
 * leave after vmj_recording_begin_to_end stay in the final census. */
vms_status vmj_recording_hold(const vml_start *start, vms_recording **recording);
void vmj_recording_begin_to_end(void);
void vmj_recording_end(vms_recording *recording);

/* Takes the state's heap out of the total, once its thread has ended. */
void vmj_recording_drop_heap(vmj_state *state);

/* Declares the libraries' folders in a package.path. */
void vmj_recording_declare_libraries(vms_recording *recording, const char *module_path);

#endif
