/* The machine code with which the loader diverts a function. Each processor's detour.h defines:
 *
 * VMS__NEAR_JUMP_BYTES    How much of the function is overwritten.
 * vms__first_instruction  Where a function may be overwritten.
 * vms__write_near_jump    False if the distance is too great.
 * vms__write_far_jump     Takes at most VMS__FAR_JUMP_BYTES, and keeps the arguments.
 * vms__move_instructions  Writes at `to` what does the work of the bytes that a near jump would
 *                         overwrite at `from`, and then jumps back. It takes at most
 *                         VMS__MOVED_BYTES, and is false for an instruction that cannot move. */
#ifndef VMSCOPE_PROCESSOR_DETOUR_H
#define VMSCOPE_PROCESSOR_DETOUR_H

enum { VMS__FAR_JUMP_BYTES = 16, VMS__MOVED_BYTES = 48 };

#if defined(__x86_64__)
#include "x86_64/detour.h"
#elif defined(__aarch64__)
#include "aarch64/detour.h"
#else
#include "other/detour.h"
#endif

#endif
