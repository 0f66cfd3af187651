/* Whether the loader can be preloaded into a program, from the head of its file. A child of vfork
 * or a signal handler may call these. */
#ifndef VMSCOPE_LOADER_PROGRAM_KINDS_H
#define VMSCOPE_LOADER_PROGRAM_KINDS_H

#include "programs.h"

typedef enum program_kind {
    PROGRAM_UNKNOWN, /* Such as a script. */
    PROGRAM_NATIVE,  /* It uses the system's own dynamic linker. */
    PROGRAM_LEAF,    /* As PROGRAM_NATIVE, and it can neither hold a runtime nor start a program. */
    PROGRAM_32_BIT,
    PROGRAM_FOREIGN, /* It is for another processor, and runs under an emulator. */
    PROGRAM_STATIC,
    PROGRAM_MUSL,
    PROGRAM_OLD_GLIBC /* It has a glibc of its own, and would not start with the loader. */
} program_kind;

program_kind program_kind_of(program subject);

/* False if the program would not start with the loader, or its dynamic linker would complain. */
bool program_takes_loader(program_kind kind);

/* Why a runtime of this kind is missed, as loader_missed takes it; or NULL if it need not be. */
const char *program_obstacle(program_kind kind);

/* Why a Lua that has no symbols is missed, as loader_missed takes it. */
extern const char program_hidden_lua[];

#endif
