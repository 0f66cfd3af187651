#include "reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_WALKS = 40, PATIENCE_MS = 100 };

vmd_host *vmd;

static vmd_list walked;

__attribute__((visibility("default"))) const char *VMD_READER(vmd_host *host) {
    vmd = host;
    return vmd_read_runtime();
}

bool vmd_read(void *into, const void *from, size_t size) {
    return vmd->read(vmd, into, (uintptr_t)from, size);
}

uintptr_t vmd_word(uintptr_t address, ptrdiff_t offset) {
    uintptr_t word;
    vmd->read(vmd, &word, address + (uintptr_t)offset, sizeof word);
    return word;
}

const char *vmd_text(uintptr_t address, size_t length) {
    char text[VMD_TEXT_SIZE];
    length = length < sizeof text ? length : sizeof text - 1;
    text[length] = '\0';
    return vmd->read(vmd, text, address, length) ? vmd->keep(vmd, text) : NULL;
}

const char *vmd_format(const char *format, ...) {
    char text[VMD_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return vmd->keep(vmd, text);
}

bool vmd_is(const char *text, const char *words) {
    for (size_t length; text && *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (!strncmp(text, words, length) && !text[length])
            return true;
    }
    return false;
}

/* A reader runs in the command, which also ends when it has no memory. */
void *vmd_list_add(vmd_list *list, size_t item_size) {
    if (list->count == list->capacity) {
        list->capacity = list->capacity * 2 + 8;
        void *grown = realloc(list->items, list->capacity * item_size);
        if (!grown)
            abort();
        list->items = grown;
    }
    return (char *)list->items + list->count++ * item_size;
}

bool vmd_push(vmd_frame frame) {
    if (walked.count == VMD_MOST_FRAMES)
        return false;
    VMD_ADD(&walked, vmd_frame) = frame;
    return true;
}

/* The innermost frame may have moved on to another line. */
static bool walked_the_same(const vmd_stack *stack) {
    const vmd_frame *frames = walked.items;
    bool is_same = walked.count == stack->depth;
    for (size_t i = 0; is_same && i < walked.count; i++)
        is_same = frames[i].name == stack->frames[i].name &&
                  (!i || frames[i].line == stack->frames[i].line);
    return is_same;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void vmd_walk(vmd_stack *stack, vmd_walker *walk, void *context) {
    const vmd_os_thread *thread = stack->os_thread;
    bool has_sound = false, is_steady = false;
    int64_t deadline = now_ms() + PATIENCE_MS;
    for (int walks = 0; !is_steady && walks < MOST_WALKS; walks++) {
        if (walks || (thread && thread->is_running))
            vmd->forget(vmd);
        walked = (vmd_list){0};
        bool is_sound = walk(context);
        bool stood_still = !thread || vmd->look_again(vmd, thread);
        is_steady = is_sound && (stood_still || (has_sound && walked_the_same(stack)));
        if (is_sound || !has_sound) {
            free((void *)stack->frames);
            stack->frames = walked.items;
            stack->depth = walked.count;
        } else {
            free(walked.items);
        }
        has_sound |= is_sound;
        if (walks > 1 && ((!is_sound && stood_still) || now_ms() > deadline))
            break;
    }
    if (!has_sound)
        stack->caveat = "the stack could not be read whole";
    else if (stack->depth == VMD_MOST_FRAMES)
        stack->caveat = "frames past 20,000 are left out";
    else if (!is_steady)
        stack->caveat = "it ran while it was read, so inner frames may be of different moments";
}
