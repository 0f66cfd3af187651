#include "codes.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/leases.h>

#include "hooks.h"
#include "specialisations.h"
#include "text.h"
#include "threads.h"

tag_table codes;
_Atomic uint64_t codes_freed;
_Atomic uint8_t codes_built_in[MOST_FUNCTIONS / 8];

/* While this is held, no record leaves `codes`. */
static pthread_mutex_t removal_lock = PTHREAD_MUTEX_INITIALIZER;

static void renew_names(void *unused) {
    (void)unused;
    pthread_mutex_lock(&removal_lock);
    for (uint32_t tag = codes.last; tag; tag--) {
        const code *routine = tags_find(&codes, tag);
        if (routine)
            vms_fn_renew(routine->fn);
    }
    pthread_mutex_unlock(&removal_lock);
}

static const vms_lessee lessee = {.renew_all = renew_names};

static bool is_of_rakudo_itself(const char *unit) {
    static const char *const files[] = {
        "/NQPHLL.moarvm",          "/QAST.moarvm",           "/QASTNode.moarvm",
        "/MASTNodes.moarvm",       "/MASTOps.moarvm",        "/NQPP6QRegex.moarvm",
        "/Perl6/Actions.moarvm",   "/Perl6/Compiler.moarvm", "/Perl6/Grammar.moarvm",
        "/Perl6/Optimizer.moarvm", "/Perl6/Pod.moarvm",      "/Perl6/World.moarvm",
        "/runtime/perl6.moarvm",   "/runtime/rakudo.moarvm", "/runtime/perl6-debug.moarvm",
        "/rakudo-debug.moarvm",    "/lib/nqp.moarvm"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (text_ends_with(unit, files[i]))
            return true;
    return false;
}

/* Rakudo calls a module's file "PATH (Name)". An installed one has only a digest for a path. */
static void drop_module_name(char *file) {
    char *suffix = strrchr(file, '(');
    if (suffix && suffix > file && suffix[-1] == ' ' && text_ends_with(suffix, ")") &&
        !strstr(file, "#sources/"))
        suffix[-1] = '\0';
}

/* A block is named after the routine that it is written in. */
static void name_block(MVMThreadContext *tc, const MVMStaticFrame *frame, char name[TEXT_SIZE]) {
    char outer[TEXT_SIZE] = "";
    while (!*outer && (frame = frame->body.outer))
        text_copy(tc, frame->body.name, outer);
    /* Whole libraries, such as the dispatchers, are blocks in one. */
    if (strcmp(outer, "<mainline>") == 0)
        *outer = '\0';
    snprintf(name, TEXT_SIZE, *outer ? "block in %.4000s" : "block%.0s", outer);
}

static void describe(MVMThreadContext *tc, MVMStaticFrame *frame, code *routine) {
    MVMCompUnit *unit = frame->body.cu;
    char name[TEXT_SIZE], file[TEXT_SIZE];
    text_copy(tc, frame->body.name, name);
    text_copy(tc, unit->body.filename, file);
    if (is_of_rakudo_itself(file) || strcmp(name, "<unit-outer>") == 0) {
        if (strcmp(name, "compile") == 0 && text_ends_with(file, "/NQPHLL.moarvm"))
            routine->fn = session.compile_phase;
        return;
    }
    const annotation *first = code_annotation(routine, 0);
    if (first && first->file < unit->body.num_strings)
        text_copy(tc, MVM_cu_string(tc, unit, first->file), file);
    drop_module_name(file);
    if (!*name)
        name_block(tc, frame, name);
    routine->awaits_work = text_ends_with(file, "/core.c/ThreadPoolScheduler.pm6");
    bool is_built_in = strstr(file, "SETTING::") == file || strstr(file, "gen/moar/") == file;
    routine->fn = vms_fn_lease(is_built_in ? NULL : &lessee, name, *file ? file : NULL,
                               first ? first->line : 0);
    if (is_built_in)
        codes_built_in[routine->fn / 8] |= 1 << routine->fn % 8;
}

/* The program is the first code that comes from no file and that the compiler has not called.
 * Without a compiler, as under the `moar` command, it is the first code of all. */
static bool begins_program(const MVMThreadContext *tc, const MVMStaticFrame *frame,
                           const code *routine) {
    if (!tc->cur_frame)
        return routine->fn;
    if (frame->body.cu->body.filename)
        return false;
    for (const MVMFrame *each = tc->cur_frame; each; each = each->caller) {
        const code *caller = code_of(each->static_info);
        if (caller && caller->fn == session.compile_phase)
            return false;
    }
    return true;
}

static void take_bytecode(code *routine, const MVMStaticFrame *frame) {
    routine->bytecode = frame->body.bytecode;
    routine->bytecode_size = frame->body.bytecode_size;
    /* Instrumenting never adds rows, so a walk that sees only one of these changed is in bounds. */
    __atomic_store_n(&routine->annotation_count, frame->body.num_annotations, __ATOMIC_RELEASE);
    __atomic_store_n(&routine->annotations, (const annotation *)frame->body.annotations_data,
                     __ATOMIC_RELEASE);
}

code *codes_meet(MVMThreadContext *tc, MVMStaticFrame *frame) {
    code *routine = code_of(frame);
    if (routine)
        return routine;
    routine = calloc(1, sizeof *routine);
    if (routine) {
        take_bytecode(routine, frame);
        describe(tc, frame, routine);
    }
    uint32_t tag = tags_add(&codes, routine);
    if (!routine || !tag) {
        free(routine);
        return NULL;
    }
    /* Three more bytes of padding follow `validated`, and no id needs a fourth. */
    memcpy(&frame->body.validated + 1, &routine->fn, 3);
    *tag_of_frame(frame) = tag;
    if (this_thread && this_thread->is_starting && begins_program(tc, frame, routine))
        threads_start_program();
    return routine;
}

const annotation *code_annotation(const code *routine, uint32_t offset) {
    const annotation *rows = __atomic_load_n(&routine->annotations, __ATOMIC_ACQUIRE);
    uint32_t count = __atomic_load_n(&routine->annotation_count, __ATOMIC_ACQUIRE);
    if (!count)
        return NULL;
    while (count > 1) {
        uint32_t half = count / 2;
        rows += rows[half].offset <= offset ? half : 0;
        count -= half;
    }
    return rows;
}

/* The last step before a first call, by which the bytecode has its final form. */
static void on_cache_setup(MVMThreadContext *tc, MVMStaticFrame *frame) {
    code *routine = codes_meet(tc, frame);
    if (routine)
        take_bytecode(routine, frame);
    MVM_disp_inline_cache_setup(tc, frame);
}

/* The last step of freeing a static frame. */
static void on_cache_destroy(MVMThreadContext *tc, MVMDispInlineCache *cache) {
    const MVMStaticFrame *frame =
        (const MVMStaticFrame *)((char *)cache - offsetof(MVMStaticFrame, body.inline_cache));
    code *routine = code_of(frame);
    if (routine) {
        codes_freed++;
        pthread_mutex_lock(&removal_lock);
        tags_remove(&codes, *tag_of_frame(frame));
        pthread_mutex_unlock(&removal_lock);
        specialisations_free(routine->specialisations);
        free(routine);
    }
    MVM_disp_inline_cache_destroy(tc, cache);
}

const hook code_hooks[] = {HOOK(MVM_disp_inline_cache_setup, on_cache_setup),
                           HOOK(MVM_disp_inline_cache_destroy, on_cache_destroy),
                           {0}};
