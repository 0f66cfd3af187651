/* The names that a state's own thread shares with the service thread, which names samples.
 *
 * The owner can search the running state for a name, and the service thread can only read sources
 * and symbols. Where that gives no good name, the id is provisional, and the owner renames it at
 * its next scan. */
#ifndef VML_NAMER_H
#define VML_NAMER_H

#include "layout.h"
#include "natives.h"
#include "scripts.h"
#include "walked.h"

#include <pthread.h>
#include <vmscope/vmscope.h>

/* In place of an id, for a function that profiles leave out. As an id this is 0, so the hook's fast
 * path leaves on it as it does on a miss. */
#define VML_HIDDEN (UINT64_C(1) << 32)

/* Added to an id that has no good name yet. */
#define VML_PROVISIONAL (UINT64_C(1) << 33)

typedef struct vml_namer {
    const vms_lessee *lessee;
    /* Guards `known`. Its holder calls nothing of Lua, so no error or finaliser can leave it held.
     */
    pthread_mutex_t lock;
    vms_map known;
    /* Since the owner last looked, a provisional id has been made, or has been used. */
    atomic_bool has_new_provisional, wants_owner;

    /* Owner only. */
    const vm_proto *newest; /* The last block of a prototype's size, while it is allocated. */
    uint32_t next_ordinal, loads;

    /* For vml_namer_locate only. */
    vml_scripts scripts;
    vms_map read_for;
} vml_namer;

/* The lessee must call vml_namer_renew for every namer that is open. */
void vml_namer_open(vml_namer *namer, const vms_lessee *lessee);
void vml_namer_close(vml_namer *namer);

/* Renews the lease of every id that the state's own thread has cached for a prototype. */
void vml_namer_renew(vml_namer *namer);

/* For the allocator: a block of a prototype's size has been made, or is about to be freed. Lua
 * makes a chunk's prototypes in the order of its `function` keywords, and that tells apart
 * functions which start on the same line. */
void vml_namer_block_made(vml_namer *namer, const void *block);
void vml_namer_forget(vml_namer *namer, const void *block);

/* Numbers the prototypes of a chunk that was loaded before the recording, in the order in which Lua
 * made them. */
void vml_namer_number_chunk(vml_namer *namer, const vm_proto *chunk);

vml_script vml_namer_script(vml_namer *namer, const vm_proto *proto);

/* A file that has been loaded again may have changed. This makes `scripts` read it anew if `proto`
 * is of a later load than the one that `read_for` has for that file. */
void vml_namer_notice_load(vml_namer *namer, const vm_proto *proto, vms_map *read_for,
                           vml_scripts *scripts);

/* Gives samples the owner's id for a prototype or a C function. A provisional id takes its name. */
void vml_namer_share(vml_namer *namer, const void *code, uint64_t fn);

bool vml_namer_is_provisional(vml_namer *namer, const void *code);

/* The id that has been given, with its marks, or 0. */
uint64_t vml_namer_known(vml_namer *namer, const void *code);

/* For vms_host.name_stack. `natives` may be asked from any thread. */
vms_location vml_namer_locate(vml_namer *namer, vml_natives *natives, const vml_walked *frame);

#endif
