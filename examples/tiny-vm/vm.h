/* A small stack machine with every kind of probe. docs/vm-authors.md quotes it step by step, and
 * shapes.tiny describes its language. Each OS thread has its own copy of the program, and its own
 * heap and fibers. */
#ifndef TINY_VM_H
#define TINY_VM_H

#include <pthread.h>
#include <vmscope/vmscope.h>

enum { MOST_WORDS = 32, MOST_INSTRUCTIONS = 64, MOST_FRAMES = 32, MOST_VALUES = 64 };
enum { MOST_FIBERS = 8, MOST_CHILDREN = 4, CACHE_WIDTH = 2 };

typedef enum value_type { NIL, INTEGER, REAL, CELL, TYPE_COUNT } value_type;

typedef struct value {
    value_type type;
    union {
        int64_t integer;
        double real;
        struct cell *cell;
    };
} value;

typedef struct cell {
    value content;
    bool is_marked;
    struct cell *older;
} cell;

typedef enum opcode {
    OP_RETURN,
    OP_DUP,
    OP_DROP,
    OP_ADD,
    OP_SIZE,
    OP_BOX,
    OP_PRINT,
    OP_DO,
    OP_LOOP,
    OP_NAP,
    OP_LOCK,
    OP_UNLOCK,
    OP_SPAWN,
    OP_THREAD,
    OP_CALL,
    OP_PUSH,
    OP_ADD_INTEGERS /* Only the optimiser makes this. */
} opcode;

typedef struct instruction {
    opcode op;
    uint32_t line;
    value constant;
    size_t word;                       /* What it calls or starts. */
    vms_site *site;                    /* For OP_ADD. */
    vms_seen_count cache[CACHE_WIDTH]; /* For OP_SIZE: the first types that it met. */
    uint64_t misses;
} instruction;

typedef struct word {
    char name[32];
    uint32_t line;
    instruction code[MOST_INSTRUCTIONS];
    size_t length;
    uint32_t calls;
    vms_tier tier;
    vms_fn profile_id;
} word;

typedef struct frame {
    word *word;
    instruction *at;
    vms_tier tier;
    instruction *loop;
    int64_t turns_left;
} frame;

typedef struct fiber {
    word *entry; /* NULL for a free one. */
    frame frames[MOST_FRAMES];
    size_t depth;
    value values[MOST_VALUES];
    size_t height;
    uint64_t wake_ns;
    vms_task *task;
} fiber;

typedef struct machine {
    const char *file;
    word words[MOST_WORDS];
    size_t word_count;
    size_t first_word;
    fiber fibers[MOST_FIBERS];
    fiber *running; /* Or NULL. */
    cell *cells;
    size_t cell_count;
    size_t next_collection;
    pthread_t children[MOST_CHILDREN];
    size_t child_count;
    uint32_t parent_id;
    vms_thread *thread;
    bool wants_sample;
} machine;

/* main.c. It is NULL unless the program runs under `vmscope run`. */
extern vms_recording *recording;
_Noreturn void fail(const char *what, const char *detail);

/* load.c */
machine *load(const char *file);
size_t find_word(const machine *vm, const char *name);

/* run.c */
vms_fn profile_id_of(const machine *vm, word *named);
void resume(machine *vm); /* Runs the running fiber until it naps or finishes. */

/* heap.c */
const char *type_name(value_type type);
cell *new_cell(machine *vm);
void free_heap(machine *vm);

/* optimiser.c */
void optimiser_start(void);
void count_call(machine *vm, word *callee);
void observe_operand(word *owner, instruction *at, value_type type);
void look_up_method(instruction *at, value_type type);
void deoptimise(machine *vm, frame *top);
void report_feedback(word *owner);

/* sampling.c */
size_t copy_stack(const machine *vm, vms_location *stack, size_t capacity);
void locate(machine *vm);
bool walk_stack(void *context, vms_thread *thread, vms_walk *walk);
void ask_for_sample(void *context, vms_thread *thread, vms_duration elapsed);
void take_sample(machine *vm);

/* threads.c */
void run_machine(machine *vm); /* Frees it too. */
void start_thread(machine *vm, size_t entry);
void start_fiber(machine *vm, word *entry);
void take_lock(machine *vm);
void release_lock(void);

#endif
