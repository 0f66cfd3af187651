#include <stdlib.h>
#include <string.h>
#include <vmscope/recording.h>

#include "os/errno_guard.h"
#include "os/imports.h"

typedef struct named_redirect {
    vms__redirect redirect;
    char name[];
} named_redirect;

void vms_redirect(const char *name, void (*replacement)(void), void *original) {
    VMS__KEEP_ERRNO;
    size_t size = strlen(name) + 1;
    named_redirect *kept = malloc(sizeof *kept + size);
    if (!kept)
        return;
    memcpy(kept->name, name, size);
    kept->redirect = (vms__redirect){kept->name, replacement, .original = original};
    vms__redirect_imports(&kept->redirect, 1);
    uintptr_t found;
    memcpy(&found, original, sizeof found);
    if (!found)
        free(kept);
}
