/* Replaces passwords, tokens and keys with *** in text that goes into a profile. Masking twice
 * changes nothing. Each function cuts its result to `capacity`, returns its size, and adds no NUL.
 */
#ifndef VMSCOPE_FORMAT_SECRETS_H
#define VMSCOPE_FORMAT_SECRETS_H

#include <stddef.h>

enum { VMS__LONGEST_COMMAND = 4096 };

/* `words` are separated by NUL bytes. They may have been cut at VMS__LONGEST_COMMAND. */
size_t vms__mask_command(const char *words, size_t size, char *masked, size_t capacity);

/* For the name of a function or a file. Only code that it quotes is looked at, which is how Lua
 * names a chunk that was loaded from a string. */
size_t vms__mask_name(const char *name, size_t size, char *masked, size_t capacity);

#endif
