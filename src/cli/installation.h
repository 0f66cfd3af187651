/* Where the command's own files are. Paths follow the executable, so an installed tree can move.
 * Each result is for g_free. */
#ifndef VMSCOPE_CLI_INSTALLATION_H
#define VMSCOPE_CLI_INSTALLATION_H

char *installation_adapters(void);
char *installation_sources(void);
char *installation_library(void); /* The path of libvmscope.a. */

/* Where `vmscope build-adapter` puts its modules. */
char *installation_user_adapters(void);

#endif
