#ifndef VMSCOPE_RECORD_BLOCKS_ALLOCATORS_H
#define VMSCOPE_RECORD_BLOCKS_ALLOCATORS_H

/* Sends the calls of malloc and its relatives, and of C++'s new and delete, to blocks.h. */
void vms__allocators_redirect(void);

#endif
