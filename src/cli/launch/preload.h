/* Puts the loader, which finds each process's runtime, into a command's environment. */
#ifndef VMSCOPE_CLI_LAUNCH_PRELOAD_H
#define VMSCOPE_CLI_LAUNCH_PRELOAD_H

/* Sets LD_PRELOAD and VMSCOPE_ADAPTERS, after what the user has in them. If the loader cannot be
 * preloaded, it tells the user why. */
char **preload_add(char **environment);

/* The loader's file, for g_free; or NULL if it is not installed. */
char *preload_loader(void);

#endif
