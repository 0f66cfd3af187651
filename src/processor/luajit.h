/* How LuaJIT's interpreter and compiled code use the processor. Each processor's luajit.h defines:
 *
 * VMS__LUAJIT_IS_KNOWN           False where nothing is recorded, and the rest has no meaning.
 * VMS__LUAJIT_SAVED_PC_INDEX     The word of a C frame that has the interpreter's saved position.
 * VMS__LUAJIT_LINKS_BEFORE_PC    Whether the previous C frame is in the word before that, or after.
 * VMS__LUAJIT_CODE_UNIT          The bytes in which a snapshot counts its offset in machine code.
 * VMS__LUAJIT_NAMES_TRACE        Whether compiled code stores the number of its trace, and not 0.
 * VMS__LUAJIT_ALLOCATOR_ENTRY    At most 16 bytes of assembly that jump through the pointer at
 *                                vmj_wrappings + .Lvmj_offset, and pass that address as the
 *                                fifth argument.
 * VMS__LUAJIT_ALLOCATOR_TAIL     What those entries share.
 * vms__luajit_registers_of       Reads the registers of an interrupted thread.
 * vms__luajit_keeps_base         Whether the code after a call takes the base from the spare. */
#ifndef VMSCOPE_PROCESSOR_LUAJIT_H
#define VMSCOPE_PROCESSOR_LUAJIT_H

#include "machine.h"

typedef struct vms__luajit_registers {
    uintptr_t stack, base, spare_base, pc;
} vms__luajit_registers;

#if defined(__x86_64__)
#include "x86_64/luajit.h"
#elif defined(__aarch64__)
#include "aarch64/luajit.h"
#else
#include "other/luajit.h"
#endif

#endif
