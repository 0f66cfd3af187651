/* What the reader knows of each runtime by its name. */
#ifndef VMSCOPE_READ_RUNTIMES_H
#define VMSCOPE_READ_RUNTIMES_H

#include <stdbool.h>

typedef enum runtime_family {
    RUNTIME_OTHER,
    RUNTIME_LUA,
    RUNTIME_LUAJIT,
    RUNTIME_PYTHON,
    RUNTIME_RUBY,
    RUNTIME_HOTSPOT,
    RUNTIME_MOAR
} runtime_family;

runtime_family runtime_family_named(const char *runtime);

/* Whether a source file is part of the runtime, though it lies in no folder. */
bool runtime_has_built_in(runtime_family family, const char *file);

#endif
