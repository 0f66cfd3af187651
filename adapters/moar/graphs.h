/* Where the instructions of a specialiser's graph lie in bytecode. The VM does not keep that. */
#ifndef VMSCOPE_MOAR_GRAPHS_H
#define VMSCOPE_MOAR_GRAPHS_H

#include "session.h"

/* In the order in which code is generated, which leaves out the entry block. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared. */
#define EACH_BLOCK(block, graph)                                                                   \
    for (MVMSpeshBB *block = (graph)->entry->linear_next; block; block = block->linear_next)
#define EACH_INSTRUCTION(instruction, block)                                                       \
    for (MVMSpeshIns *instruction = (block)->first_ins; instruction;                               \
         instruction = instruction->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The bytes of bytecode that it takes. */
uint32_t graphs_size_of(const MVMSpeshIns *instruction);

/* For a graph from which nothing has been removed: whether `instruction` is the one at `offset` of
 * the bytecode that the graph was made from, and not one that was put in since. */
bool graphs_came_from(const MVMSpeshGraph *graph, const MVMSpeshIns *instruction, uint32_t offset);

#endif
