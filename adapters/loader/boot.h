/* How each runtime comes to run its boot script, which starts the recording. */
#ifndef VMSCOPE_LOADER_BOOT_H
#define VMSCOPE_LOADER_BOOT_H

/* Gives what getenv should return for the variable `name`, whose real value is `value`. Any code
 * may be the `caller`, and one that is not the runtime gets the real value. */
typedef const char *boot_answer(const char *name, const char *value, const void *caller);

boot_answer boot_lua, boot_ruby, boot_python, boot_old_python, boot_jvm, boot_jvm_signal;

#endif
