#include "record/tree/tree.h"

#include "base/shared.h"

_Static_assert(sizeof(vms__block) == 3 * VMS__PAGE, "a node finds its figures by its page");

enum { FEWEST_SLOTS = 4 };

static vms__node absent_node = {.key = VMS__NO_KEY};

/* `size` is a power of two. */
static void *cut_from_pages(vms__tree *tree, size_t size) {
    if (size >= VMS__PAGE)
        return vms__arena_take(&tree->arena, size);
    if (tree->spare_size < size) {
        char *page = vms__arena_take(&tree->arena, VMS__PAGE);
        if (!page)
            return NULL;
        tree->spare = page;
        tree->spare_size = VMS__PAGE;
    }
    tree->spare_size -= size;
    return tree->spare + tree->spare_size;
}

static void **free_list_for(vms__tree *tree, uint32_t count) {
    int size_class = __builtin_ctz(count / FEWEST_SLOTS);
    return size_class < VMS__SLOT_CLASSES ? &tree->free_slots[size_class] : NULL;
}

static vms__node **new_slots(vms__tree *tree, uint32_t count) {
    void **list = free_list_for(tree, count);
    vms__node **slots = list ? *list : NULL;
    if (slots)
        *list = slots[0];
    else if (!(slots = cut_from_pages(tree, count * sizeof *slots)))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        slots[i] = &absent_node;
    return slots;
}

/* Keeps the slots at most half full. */
static bool make_room_for_child(vms__tree *tree, vms__node *parent) {
    uint32_t children = vms__figures_of(parent)->children;
    uint32_t old_count = parent->mask + 1;
    if (!children || (children + 1) * 2 <= old_count)
        return true;
    uint32_t count = parent->mask ? old_count * 2 : FEWEST_SLOTS;
    vms__node **slots = new_slots(tree, count);
    if (!slots)
        return false;
    for (uint32_t i = 0; i < old_count; i++)
        if (parent->slots[i] != &absent_node)
            *vms__slot_for(slots, count - 1, parent->slots[i]->key) = parent->slots[i];
    void **list = parent->mask ? free_list_for(tree, old_count) : NULL;
    if (list) {
        parent->slots[0] = *list;
        *list = parent->slots;
    }
    parent->slots = slots;
    parent->mask = count - 1;
    return true;
}

static vms__node *new_node(vms__tree *tree, uint32_t key, vms__figures figures) {
    uint32_t index = tree->count % VMS__BLOCK_NODES;
    if (index == 0) {
        vms__block *block = vms__arena_take(&tree->arena, sizeof *block);
        if (!block)
            return NULL;
        block->first_id = tree->count;
        *(tree->last_block ? &tree->last_block->next : &tree->first_block) = block;
        tree->last_block = block;
    }
    vms__node *node = &tree->last_block->nodes[index];
    *node = (vms__node){.key = key, .slots = &node->only, .only = &absent_node};
    tree->last_block->figures[index] = figures;
    VMS__PUBLISH(tree->count, tree->count + 1);
    return node;
}

vms__node *vms__tree_add(vms__tree *tree, vms__node *parent, uint32_t key, uint64_t now) {
    if (!make_room_for_child(tree, parent))
        return NULL;
    vms__figures *above = vms__figures_of(parent);
    vms__node *child = new_node(
        tree, key, (vms__figures){.first_ns = now, .parent = parent, .depth = above->depth + 1});
    if (child) {
        *vms__slot_for(parent->slots, parent->mask, key) = child;
        above->children++;
    }
    return child;
}

static vms__node *new_outside_node(vms__tree *tree, uint32_t key) {
    char *room = cut_from_pages(tree, 2 * sizeof(vms__node));
    if (!room)
        return NULL;
    vms__node *node = (vms__node *)(room + sizeof(vms__node) / 2);
    *node = (vms__node){.key = key, .slots = &node->only, .only = &absent_node};
    return node;
}

vms__node *vms__tree_outside(vms__tree *tree, uint32_t key) {
    vms__node *node = (vms__node *)(uintptr_t)vms_map_get(&tree->outside_nodes, 1, key);
    if (!node && (node = new_outside_node(tree, key)))
        vms_map_put(&tree->outside_nodes, 1, key, (uintptr_t)node);
    return node ? node : tree->outside_root;
}

bool vms__tree_init(vms__tree *tree, uint64_t now) {
    tree->outside_root = new_outside_node(tree, VMS_FN_UNKNOWN);
    tree->root = new_node(tree, 0, (vms__figures){.first_ns = now});
    if (!tree->root || !tree->outside_root)
        return false;
    tree->profiler = vms__tree_add(tree, tree->root, VMS_FN_PROFILER, now);
    tree->truncated = vms__tree_add(tree, tree->root, VMS_FN_TRUNCATED, now);
    return tree->profiler && tree->truncated;
}

void vms__tree_free(vms__tree *tree) {
    vms__arena_free(&tree->arena);
    vms_map_clear(&tree->outside_nodes);
    *tree = (vms__tree){0};
}
