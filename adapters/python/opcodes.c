#include "opcodes.h"

const opcode_facts opcodes[256] = {
#include "opcode_rows.h"
};
