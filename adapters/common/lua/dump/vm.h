/* What the readers of Lua and LuaJIT each supply. A state is known by its main coroutine. Every
 * function takes any address. */
#ifndef VML_DUMP_VM_H
#define VML_DUMP_VM_H

#include <dump/reader.h>

/* Adds to the vmd_list `states` the address of each main coroutine that starts in these words. */
vmd_visitor vm_find_states;

/* The state of a coroutine, or 0 if that is none. */
uintptr_t vm_state_of(uintptr_t coroutine);

/* The first of all the state's objects, each of which starts with the address of the next. */
uintptr_t vm_first_object(uintptr_t state);

/* The coroutine that the state believes to be running, or 0. */
uintptr_t vm_running(uintptr_t state);

/* An address on the machine stack that runs the coroutine, also while it resumes another; or 0. */
uintptr_t vm_machine_frame(uintptr_t coroutine);

bool vm_is_suspended(uintptr_t coroutine);
bool vm_has_failed(uintptr_t coroutine);

/* Pushes its frames, and gives false if they made no sense. `thread` is given for the coroutine
 * that it is executing. `caveat` may be set. */
bool vm_push_frames(uintptr_t coroutine, const vmd_os_thread *thread, const char **caveat);

typedef struct vm_field {
    const char *key;
    uintptr_t table;    /* The value, if that is a table. */
    uintptr_t function; /* Or else what identifies it as a function. */
} vm_field;

enum { VM_MOST_FIELDS = 4096 };

uintptr_t vm_registry(uintptr_t state);

/* Adds a vm_field for each entry of the table whose key is a string, and whose value is a function
 * or a table. */
void vm_fields(uintptr_t table, vmd_list *fields);

#endif
