/* A plain lock does not note who holds it. But a frame inside `with lock:` keeps the lock's
 * __exit__ on its stack of values, and so shows the holder. */
#ifndef VMSCOPE_PYTHON_DUMP_HOLDERS_H
#define VMSCOPE_PYTHON_DUMP_HOLDERS_H

#include "frames.h"

/* Gives a holder to each wait for a lock that has none, if exactly one stack is in such a block. */
void holders_derive(const vmd_list *stacks);

#endif
