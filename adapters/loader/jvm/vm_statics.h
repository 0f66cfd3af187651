/* HotSpot exports a table of its own fields, for debuggers. */
#ifndef VMSCOPE_LOADER_JVM_VM_STATICS_H
#define VMSCOPE_LOADER_JVM_VM_STATICS_H

#define VM_STRUCTS "gHotSpotVMStructs"

/* The address of the static field `type::field`, or NULL. `library` is a handle for dlsym. */
void *vm_static(void *library, const char *type, const char *field);

#endif
