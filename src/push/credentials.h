/* Credentials are one line: USER:PASSWORD, or a token. Each result is for g_free. */
#ifndef VMSCOPE_PUSH_CREDENTIALS_H
#define VMSCOPE_PUSH_CREDENTIALS_H

#include <stdbool.h>

#define CREDENTIALS_VARIABLE "VMSCOPE_PUSH_CREDENTIALS"

/* Removes the variable from the environment. NULL if it is not set, or empty. */
char *credentials_take_from_environment(void);

/* NULL unless it is a regular file that can be read. */
char *credentials_read(const char *path);

bool credentials_are_well_formed(const char *credentials);

/* The line of an HTTP request that presents them. */
char *credentials_header(const char *credentials);

/* `text` with *** for each form of the secret, since a server may quote what it was sent. */
char *credentials_hide(const char *credentials, const char *text);

#endif
