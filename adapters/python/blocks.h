/* Places the memory that C code takes from malloc, with the global lock or without it. */
#ifndef VMSCOPE_PYTHON_BLOCKS_H
#define VMSCOPE_PYTHON_BLOCKS_H

/* Both do nothing unless allocations are recorded. */
void blocks_install(void);
void blocks_uninstall(void);

#endif
