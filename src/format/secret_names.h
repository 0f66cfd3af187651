/* Tells secrets by what they are called, or by how they begin. */
#ifndef VMSCOPE_FORMAT_SECRET_NAMES_H
#define VMSCOPE_FORMAT_SECRET_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* `name` is an option, a variable, a header or a parameter. Its last word decides, so that
 * --password-file and --max-tokens name none. */
bool vms__names_a_secret(const char *name, size_t size, bool is_in_query);

/* True for an option such as --ask-password, which takes no value. */
bool vms__names_a_switch(const char *option, size_t size);

/* True for the tokens of well-known services. */
bool vms__looks_like_a_token(const char *word, size_t size);

#endif
