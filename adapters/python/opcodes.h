/* This version's instruction set. Opcodes do not change between patch releases. */
#ifndef VMSCOPE_PYTHON_OPCODES_H
#define VMSCOPE_PYTHON_OPCODES_H

#include "cpython.h"

typedef struct {
    const char *name;
    uint8_t base;       /* What the compiler wrote here, or 0 if the opcode does not tell. */
    uint8_t caches;     /* Code units that follow the instruction and belong to it. */
    bool specialisable; /* The interpreter tries to specialise it by its operands. */
    bool calls;
    bool jumps_forward;
    bool ends_block; /* The next instruction is never reached from this one. */
} opcode_facts;

MODULE_WIDE const opcode_facts opcodes[256];

#endif
