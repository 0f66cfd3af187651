/* What all readers share. */
#ifndef VMD_READER_H
#define VMD_READER_H

#include "host.h"

enum { VMD_MOST_FRAMES = 20000, VMD_TEXT_SIZE = 4096 };

/* The host of the call that is under way. */
extern vmd_host *vmd;

/* Each reader defines this. */
const char *vmd_read_runtime(void);

bool vmd_read(void *into, const void *from, size_t size);
#define VMD_READ(into, from) vmd_read(&(into), (const void *)(from), sizeof(into))

/* The word `offset` bytes after `address`, or 0. */
uintptr_t vmd_word(uintptr_t address, ptrdiff_t offset);
#define VMD_FIELD(address, type, field) vmd_word((uintptr_t)(address), offsetof(type, field))

/* The text that these two give lasts as long as the dump. vmd_text takes only the start of a long
 * text, and may give NULL. */
const char *vmd_text(uintptr_t address, size_t length);
const char *vmd_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether `text`, which may be NULL, is one of `words`, which are separated by spaces. */
bool vmd_is(const char *text, const char *words);

/* An array that grows. All zero is empty, and `items` is for free. */
typedef struct vmd_list {
    void *items;
    size_t count, capacity;
} vmd_list;

void *vmd_list_add(vmd_list *list, size_t item_size);
#define VMD_ADD(list, type) (*(type *)vmd_list_add(list, sizeof(type)))
#define VMD_EACH(type, each, list)                                                                 \
    for (__typeof__(type) *(each) = (list)->items;                                                 \
         (list)->count && (size_t)((each) - (__typeof__(type) *)(list)->items) < (list)->count;    \
         (each)++)

/* Adds a frame to the walk that is under way. False once there is no room. */
bool vmd_push(vmd_frame frame);

/* Pushes frames, innermost first. False if they made no sense. */
typedef bool vmd_walker(void *context);

/* Sets the frames of `stack`, which are for free, and its caveat. It walks again until the result
 * is of one moment, or says that it is not. */
void vmd_walk(vmd_stack *stack, vmd_walker *walk, void *context);

#endif
