/* Puts the loader, which finds each process's runtime, into a command's environment. */
#ifndef VMSCOPE_CLI_LAUNCH_PRELOAD_H
#define VMSCOPE_CLI_LAUNCH_PRELOAD_H

/* Sets LD_PRELOAD and VMSCOPE_ADAPTERS, after what the user has in them. If the loader cannot be
 * preloaded, it tells the user why. */
char **preload_add(char **environment);

/* A function of the loader's, or NULL if that is not installed. */
void *preload_function(const char *name);

/* execvpe, with the checks that the loader makes for each program that the command starts. */
void preload_execute(const char *file, char *const *words, char *const *environment);

#endif
