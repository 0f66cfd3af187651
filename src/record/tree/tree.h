/* A thread's calling-context tree. One thread at a time adds to it, while another writes it out.
 *
 * Nodes come in blocks of three pages. The first holds what a probe touches, 32 bytes a node, and
 * the other two hold the rest at the same index. */
#ifndef VMSCOPE_RECORD_TREE_TREE_H
#define VMSCOPE_RECORD_TREE_TREE_H

#include <vmscope/map.h>
#include <vmscope/thread.h>

#include "base/arena.h"

enum { VMS__BLOCK_NODES = 127, VMS__SLOT_CLASSES = 8, VMS__BUILTIN_NODES = 3 };

#define VMS__KEY_FN(key) ((key)&0xffffffU)
#define VMS__KEY_TIER(key) ((key) >> 24)

typedef struct vms__figures {
    uint64_t exact_ns; /* Only the owner adds to it, without a lock. */
    /* The wall time that is yet to be written is `exact_ns` less this. Ticks add time by lowering
     * it. Under the thread's lock. */
    uint64_t wall_mark;
    /* The same for CPU time. All that the owner adds to `exact_ns` was spent on the CPU. */
    uint64_t cpu_mark;
    uint64_t written_calls;
    uint64_t first_ns;
    uint32_t reentries;
    uint32_t written_reentries;
    const vms__node *parent; /* NULL for the root. */
    uint32_t depth;
    uint32_t children;
} vms__figures;

typedef struct vms__block {
    struct vms__block *next;
    uint32_t first_id;
    _Alignas(sizeof(vms__node)) vms__node nodes[VMS__BLOCK_NODES];
    _Alignas(VMS__PAGE) vms__figures figures[VMS__BLOCK_NODES];
} vms__block;

typedef struct vms__tree {
    vms__node *root;
    vms__node *profiler;
    vms__node *truncated;
    vms__block *first_block;
    vms__block *last_block;
    uint32_t count; /* Published once the node is whole. */
    vms__arena arena;
    char *spare; /* What is left of the page that slots are being cut from. */
    size_t spare_size;
    void *free_slots[VMS__SLOT_CLASSES];
    vms__node *outside_root;
    vms_map outside_nodes;
} vms__tree;

/* `tree` starts as all zero. False without memory. */
bool vms__tree_init(vms__tree *tree, uint64_t now);
void vms__tree_free(vms__tree *tree);

/* `parent` must not have such a child yet. NULL without memory. */
vms__node *vms__tree_add(vms__tree *tree, vms__node *parent, uint32_t key, uint64_t now);

/* An outside node stands for a frame that the entry filter turned down. It is not in the tree and
 * has no figures. It never has children, so every call under it leaves the inline path and reaches
 * the filter. */
vms__node *vms__tree_outside(vms__tree *tree, uint32_t key);

/* Outside nodes lie half a node off the tree's alignment, so any thread can tell without a read. */
static inline bool vms__is_outside(const vms__node *node) {
    return (uintptr_t)node & sizeof(vms__node) / 2;
}

#define VMS__NO_KEY UINT32_MAX

/* Function ids are consecutive, so the first slot seldom collides. A search goes on from there with
 * a stride, because steps of one would crawl through those dense runs. */
static inline vms__node **vms__slot_for(vms__node **slots, uint32_t mask, uint32_t key) {
    uint32_t stride = (key * 0x9e3779b1U) >> 9 | 1;
    uint32_t at = key;
    while (slots[at & mask]->key != key && slots[at & mask]->key != VMS__NO_KEY && mask)
        at += stride;
    return &slots[at & mask];
}

static inline vms__node *vms__tree_find(const vms__node *parent, uint32_t key) {
    vms__node *child = *vms__slot_for(parent->slots, parent->mask, key);
    return child->key == key ? child : NULL;
}

static inline vms__block *vms__block_of(const vms__node *node) {
    return (vms__block *)((uintptr_t)node & ~(uintptr_t)(VMS__PAGE - 1));
}

static inline vms__figures *vms__figures_of(const vms__node *node) {
    vms__block *block = vms__block_of(node);
    return &block->figures[node - block->nodes];
}

static inline uint32_t vms__node_id(const vms__node *node) {
    const vms__block *block = vms__block_of(node);
    return block->first_id + (uint32_t)(node - block->nodes);
}

#endif
