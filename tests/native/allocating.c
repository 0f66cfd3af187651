/* A library that takes memory in every way that the recorder follows. */
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *new_object(size_t bytes) __asm__("_Znwm");
void *new_array(size_t bytes) __asm__("_Znam");
void delete_object(void *block) __asm__("_ZdlPv");
void delete_array(void *block) __asm__("_ZdaPv");

enum way {
    MALLOC,
    CALLOC,
    REALLOC,
    REALLOCARRAY,
    POSIX_MEMALIGN,
    ALIGNED_ALLOC,
    MEMALIGN,
    STRNDUP,
    TABLE,
    NEW,
    NEW_ARRAY,
    MMAP,
    WAYS
};

struct {
    void *(*allocate)(size_t bytes);
    void (*release)(void *block);
} table = {malloc, free};

static char *copy_text(size_t bytes) {
    static char text[1 << 20];
    memset(text, 'x', sizeof text);
    return strndup(text, bytes - 1);
}

int count_ways(void) { return WAYS; }

/* `bytes` is a whole number of pages, up to a megabyte. */
void *take(int way, size_t bytes) {
    void *block = NULL;
    switch (way) {
    case CALLOC:
        return calloc(bytes / 8, 8);
    case REALLOC:
        return realloc(NULL, bytes);
    case REALLOCARRAY:
        return reallocarray(NULL, bytes / 8, 8);
    case POSIX_MEMALIGN:
        return posix_memalign(&block, 64, bytes) ? NULL : block;
    case ALIGNED_ALLOC:
        return aligned_alloc(64, bytes);
    case MEMALIGN:
        return memalign(64, bytes);
    case STRNDUP:
        return copy_text(bytes);
    case TABLE:
        return table.allocate(bytes);
    case NEW:
        return new_object(bytes);
    case NEW_ARRAY:
        return new_array(bytes);
    case MMAP:
        return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    default:
        return malloc(bytes);
    }
}

void give_back(int way, void *block, size_t bytes) {
    if (way == NEW)
        delete_object(block);
    else if (way == NEW_ARRAY)
        delete_array(block);
    else if (way == MMAP)
        munmap(block, bytes);
    else if (way == TABLE)
        table.release(block);
    else
        free(block);
}

enum { BLOCK = 1 << 20 };

void *kept[WAYS + 1];

/* The rest take and return nothing, so they serve as Lua's C functions too. */

int keep_one_of_each(void) {
    for (int way = 0; way < WAYS; way++)
        kept[way] = take(way, BLOCK);
    return 0;
}

int drop_one_of_each(void) {
    for (int way = 0; way < WAYS; way++)
        give_back(way, take(way, BLOCK), BLOCK);
    return 0;
}

static void *keep_block(void *unused) {
    kept[WAYS] = malloc(BLOCK);
    return unused;
}

int keep_on_a_thread(void) {
    pthread_t worker;
    if (pthread_create(&worker, NULL, keep_block, NULL) == 0)
        pthread_join(worker, NULL);
    return 0;
}

static void *churn(void *unused) {
    for (unsigned turn = 0;; turn++) {
        int way = (int)(turn % WAYS == STRNDUP ? MALLOC : turn % WAYS);
        give_back(way, take(way, 4096), 4096);
    }
    return unused;
}

/* It goes on until the process ends. */
int churn_on_a_thread(void) {
    pthread_t worker;
    if (pthread_create(&worker, NULL, churn, NULL) == 0)
        pthread_detach(worker);
    return 0;
}
