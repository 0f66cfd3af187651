/* Reads a program. Nothing here concerns the profiler. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vm.h"

static const char SPACES[] = " \t\r\n";

size_t find_word(const machine *vm, const char *name) {
    for (size_t i = 0; name && i < vm->word_count; i++)
        if (strcmp(vm->words[i].name, name) == 0)
            return i;
    fail("no such word:", name ? name : "");
}

static instruction parse(const machine *vm, const char *token, char **rest) {
    static const char *const names[] = {";",  "dup",  "drop", "+",    "size",   "box",   "print",
                                        "do", "loop", "nap",  "lock", "unlock", "spawn", "thread"};
    for (opcode op = OP_RETURN; op < OP_CALL; op++)
        if (strcmp(token, names[op]) == 0)
            return (instruction){
                op, .word = op >= OP_SPAWN ? find_word(vm, strtok_r(NULL, SPACES, rest)) : 0};
    if (strcmp(token, "nil") == 0)
        return (instruction){.op = OP_PUSH};
    if (*token < '0' || *token > '9')
        return (instruction){OP_CALL, .word = find_word(vm, token)};
    if (strchr(token, '.'))
        return (instruction){OP_PUSH, .constant = {REAL, .real = strtod(token, NULL)}};
    return (instruction){OP_PUSH, .constant = {INTEGER, .integer = strtoll(token, NULL, 10)}};
}

/* `open` is the word that is being defined, or NULL, and so is the result. */
static word *load_line(machine *vm, word *open, char *text, uint32_t line) {
    char *rest;
    for (char *token = strtok_r(text, SPACES, &rest); token && *token != '#';
         token = strtok_r(NULL, SPACES, &rest)) {
        if (open ? open->length == MOST_INSTRUCTIONS : vm->word_count == MOST_WORDS)
            fail("the program is too long at", token);
        if (!open) {
            open = &vm->words[vm->word_count++];
            snprintf(open->name, sizeof open->name, "%.*s", (int)strcspn(token, ":"), token);
            open->line = line;
            continue;
        }
        instruction *added = &open->code[open->length++];
        *added = parse(vm, token, &rest);
        added->line = line;
        open = added->op == OP_RETURN ? NULL : open;
    }
    return open;
}

machine *load(const char *file) {
    FILE *source = fopen(file, "r");
    machine *vm = calloc(1, sizeof *vm);
    if (!source || !vm)
        fail("cannot load", file);
    vm->file = file;
    word *open = NULL;
    char text[256];
    for (uint32_t line = 1; fgets(text, sizeof text, source); line++)
        open = load_line(vm, open, text, line);
    fclose(source);
    if (open)
        fail("no ; ends", open->name);
    return vm;
}
