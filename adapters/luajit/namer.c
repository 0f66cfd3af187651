#include "namer.h"

#include "regions.h"
#include "runtime.h"
#include "search.h"
#include "words.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/walks.h>

enum { MAX_CACHED = 1 << 14, SEARCHED_OBJECTS = 256, MAX_SOURCE_BYTES = 64 << 20 };

/* Set in every cached value, since an id may be 0. */
#define CACHED (UINT64_C(1) << 32)
#define OF_PROTOTYPE (UINT64_C(1) << 33)

/* A term is the time between two rotations. The top bits of a cached value have the term in which
 * its id was last leased or renewed. An id from the term before this one cannot have lapsed yet. */
#define TERM (UINT64_C(1) << 34)
static _Atomic uint64_t present_term;

static uint64_t read_term(void) {
    return atomic_load_explicit(&present_term, memory_order_relaxed);
}

static bool is_recent(uint64_t cached, uint64_t term) { return term - (cached & -TERM) <= TERM; }

void vmj_namers_begin_term(void) { present_term += TERM; }

/* Ids of C functions by address, for all namers. lua_close unloads libraries before the recording
 * stops, so an address cannot be looked up a second time. */
static vms_map symbols;
static pthread_mutex_t symbols_lock = PTHREAD_MUTEX_INITIALIZER;

static vms_fn name_symbol(const void *address) {
    pthread_mutex_lock(&symbols_lock);
    vms_fn fn = (vms_fn)vms_map_get(&symbols, (uintptr_t)address, 0);
    pthread_mutex_unlock(&symbols_lock);
    if (fn)
        return fn;
    fn = vms_fn_from_symbol(address);
    pthread_mutex_lock(&symbols_lock);
    vms_map_put(&symbols, (uintptr_t)address, 0, fn);
    pthread_mutex_unlock(&symbols_lock);
    return fn;
}

void vmj_namer_open(vmj_namer *namer, const vms_lessee *lessee) {
    *namer = (vmj_namer){.lessee = lessee};
    vml_scripts_open(&namer->scripts);
}

void vmj_namer_close(vmj_namer *namer) {
    vms_map_clear(&namer->ids);
    vml_scripts_close(&namer->scripts);
}

void vmj_namer_forget_symbols(void) {
    pthread_mutex_lock(&symbols_lock);
    vms_map_clear(&symbols);
    pthread_mutex_unlock(&symbols_lock);
}

/* A copy of the frame's source string, or NULL if that has been freed. */
static vmj_string *copy_source(const vmj_frame *frame) {
    vmj_string head;
    if (!vms_read(&head, frame->source, sizeof head) || head.id != frame->source_id)
        return NULL;
    size_t size = sizeof head + head.length + 1;
    vmj_string *copy = head.length < MAX_SOURCE_BYTES ? malloc(size) : NULL;
    if (copy && vms_read(copy, frame->source, size) && copy->type == VMJ_STRING &&
        copy->id == frame->source_id && copy->length == head.length) {
        ((char *)(copy + 1))[head.length] = '\0';
        return copy;
    }
    free(copy);
    return NULL;
}

static bool is_twin(const vmj_prototype *prototype, const vmj_frame *frame) {
    return prototype->type == VMJ_PROTOTYPE && prototype->source == frame->source &&
           prototype->first_line == frame->first_line && prototype->line_count == frame->line_count;
}

/* Counts the function, and the older ones that share its lines. The parser makes a prototype when
 * it reaches the function's end, and the collector lists objects newest first, so they are next in
 * that list, among the constants. 0 if that cannot be told. */
static unsigned count_twins(const vmj_frame *frame) {
    vmj_prototype object;
    if (!vms_read(&object, frame->code, sizeof object) || !is_twin(&object, frame))
        return 0;
    unsigned count = 1;
    for (int i = 0; i < SEARCHED_OBJECTS; i++) {
        if (!vms_read(&object, object.next, sizeof object))
            return count;
        bool is_sibling = object.type == VMJ_PROTOTYPE && object.source == frame->source &&
                          object.first_line >= frame->first_line;
        if (!is_sibling && object.type != VMJ_TABLE && object.type != VMJ_CDATA)
            return count;
        count += is_twin(&object, frame);
    }
    return 0;
}

static vms_fn name_script(vmj_namer *namer, const vmj_frame *frame) {
    vmj_string *source = copy_source(frame);
    if (!source)
        return VMS_FN_UNKNOWN;
    const char *text = (const char *)(source + 1);
    vml_script script = {.source = text,
                         .source_length = source->length,
                         .line = frame->first_line,
                         .last_line = frame->first_line + frame->line_count,
                         .parameters = frame->parameters,
                         .twin = frame->first_line > 0 ? count_twins(frame) : 0,
                         .lessee = namer->lessee};
    vms_fn fn;
    if (strcmp(text, VML_OWN_SOURCE) == 0) {
        fn = 0;
    } else if (frame->first_line < 0) {
        fn = vms_fn_intern(VMS_KIND_NATIVE, text, NULL, 0);
    } else if (!frame->first_line && !frame->line_count) {
        char name[VML_NAME_SIZE];
        snprintf(name, sizeof name, "(anonymous, stripped, %u instructions)", frame->code_size);
        fn = vms_fn_intern(VMS_KIND_SCRIPT, name, text + (text[0] == '@' || text[0] == '='), 0);
    } else {
        /* Asking the state may grow its stack, and the allocator then names frames in turn. */
        lua_State *L = namer->state;
        namer->state = NULL;
        fn = vml_script_fn(&namer->scripts, &script, L, namer->call);
    }
    free(source);
    return fn;
}

enum { MOST_HIDDEN = 8 };
static _Atomic(lua_CFunction) hidden[MOST_HIDDEN];

void vmj_namer_hide(lua_CFunction function) {
    for (size_t i = 0; i < MOST_HIDDEN; i++) {
        lua_CFunction seen = NULL;
        if (atomic_compare_exchange_strong(&hidden[i], &seen, function) || seen == function)
            return;
    }
}

static bool is_hidden(lua_CFunction function) {
    for (size_t i = 0; i < MOST_HIDDEN && hidden[i]; i++)
        if (hidden[i] == function)
            return true;
    return false;
}

static vms_fn name_native(const vmj_frame *frame) {
    if (frame->builtin == VMJ_C_FUNCTION) {
        lua_CFunction function = (lua_CFunction)frame->code;
        bool own = vml_is_module_function(function) || is_hidden(function);
        return own ? 0 : name_symbol(frame->code);
    }
    char numbered[VML_NAME_SIZE];
    snprintf(numbered, sizeof numbered, "(anonymous built-in %u)", frame->builtin);
    const char *name = vmj_word(VMJ_BUILTIN_NAMES, frame->builtin);
    vms_fn fn = vms_fn_intern(VMS_KIND_NATIVE, name[0] ? name : numbered, NULL, 0);
    if (strcmp(name, "ffi.meta.__call") == 0)
        vms_fn_runs_at(fn, VMS_ANY_ADDRESS);
    return fn;
}

static bool is_worth_keeping(void *term, vms_map_entry *entry) {
    return !(entry->value & OF_PROTOTYPE) || is_recent(entry->value, *(uint64_t *)term);
}

static vms_fn remember(vmj_namer *namer, uintptr_t key, uintptr_t subkey, uint64_t value) {
    /* Nothing says when code is freed, so code that keeps being loaded would pile up entries. */
    uint64_t term = read_term();
    if (namer->swept_in_term != term)
        vms_map_visit(&namer->ids, is_worth_keeping, &term);
    namer->swept_in_term = term;
    if (namer->ids.count >= MAX_CACHED)
        vms_map_clear(&namer->ids);
    vms_map_put(&namer->ids, key, subkey, value | CACHED);
    return (vms_fn)value;
}

/* For a function that has not been named in this term. */
static __attribute__((noinline)) vms_fn name_anew(vmj_namer *namer, const vmj_frame *frame,
                                                  uintptr_t key, uintptr_t subkey) {
    int saved_errno = errno;
    uint64_t term = read_term(), cached = vms_map_get(&namer->ids, key, subkey);
    vms_fn fn = (vms_fn)cached;
    if (cached && is_recent(cached, term))
        vms_fn_renew(fn);
    else
        fn = frame->source ? name_script(namer, frame) : name_native(frame);
    remember(namer, key, subkey, term | fn | (frame->source && !frame->builtin ? OF_PROTOTYPE : 0));
    errno = saved_errno;
    return fn;
}

vms_fn vmj_name(vmj_namer *namer, const vmj_frame *frame) {
    /* The address alone would take new code for the old code that was freed there. */
    uintptr_t key =
        (uintptr_t)frame->code + frame->builtin + ((uintptr_t)frame->code_size << VMJ_POINTER_BITS);
    uintptr_t subkey = (uintptr_t)frame->source_id << 32 | (uint32_t)frame->first_line;
    uint64_t cached = vms_map_get(&namer->ids, key, subkey);
    bool is_of_this_term = (cached & ~(OF_PROTOTYPE | UINT32_MAX)) == (read_term() | CACHED);
    return is_of_this_term ? (vms_fn)cached : name_anew(namer, frame, key, subkey);
}

/* Takes apart the key that vmj_name made. Freed memory may pass for a while, which is harmless. */
static bool seems_alive(const vms_map_entry *entry) {
    const void *code = (const void *)(entry->key & (((uintptr_t)1 << VMJ_POINTER_BITS) - 1));
    vmj_prototype prototype;
    vmj_string source;
    return vms_read(&prototype, code, sizeof prototype) && prototype.type == VMJ_PROTOTYPE &&
           (uint32_t)prototype.first_line == (uint32_t)entry->subkey &&
           vms_read(&source, prototype.source, sizeof source) && source.id == entry->subkey >> 32;
}

static bool renew_if_alive(void *context, vms_map_entry *entry) {
    (void)context;
    if ((entry->value & OF_PROTOTYPE) && !seems_alive(entry))
        return false;
    vms_fn_renew((vms_fn)entry->value);
    entry->value = read_term() | entry->value % TERM;
    return true;
}

void vmj_namer_renew(vmj_namer *namer) { vms_map_visit(&namer->ids, renew_if_alive, NULL); }

vms_fn vmj_name_callee(vmj_namer *namer, const vmj_frame *frame, lua_State *L, lua_Debug *call) {
    namer->state = L;
    namer->call = call;
    vms_fn fn = vmj_name(namer, frame);
    namer->state = NULL;
    return fn;
}

/* The C function around `address`, or 0 if that is in LuaJIT itself or in no library. */
static vms_fn look_up_foreign(const void *address) {
    vms_symbol found, luajit;
    if (!vms_symbol_find(address, &found) || !vms_symbol_find((void *)lua_gettop, &luajit) ||
        found.library_start == luajit.library_start)
        return 0;
    return vms_fn_intern(VMS_KIND_NATIVE, found.start ? found.name : found.library, NULL, 0);
}

static vms_fn name_foreign(vmj_namer *namer, const void *address) {
    if (!address)
        return vms_fn_intern(VMS_KIND_NATIVE, "(FFI call)", NULL, 0);
    /* A look-up reads a library's whole table of symbols, and functions start at multiples of 16.
     */
    uintptr_t key = (uintptr_t)address | 15;
    uint64_t cached = vms_map_get(&namer->ids, key, UINTPTR_MAX);
    return cached ? (vms_fn)cached : remember(namer, key, UINTPTR_MAX, look_up_foreign(address));
}

vms_location vmj_name_frame(vmj_namer *namer, const vmj_frame *frame) {
    if (frame->kind == VMJ_FRAME_PHASE)
        return (vms_location){.fn = frame->line};
    if (frame->kind == VMJ_FRAME_FOREIGN)
        return (vms_location){name_foreign(namer, frame->code), VMS_TIER_NATIVE, 0};
    return (vms_location){vmj_name(namer, frame),
                          vmj_is_script(frame) ? frame->tier : VMS_TIER_NATIVE, frame->line};
}

size_t vmj_name_frames(vmj_namer *namer, const vmj_frame *frames, size_t count,
                       vms_location *locations) {
    size_t named = 0;
    for (size_t i = 0; i < count; i++) {
        locations[named] = vmj_name_frame(namer, &frames[i]);
        named += locations[named].fn != 0;
    }
    return named;
}

typedef struct export_scan {
    vmj_namer *namer;
    vms_map names; /* From an id to its best name so far. */
} export_scan;

static void consider_export(void *context, lua_State *L, const vml_path *path) {
    export_scan *scan = context;
    if (!lua_isfunction(L, -1))
        return;
    vmj_frame frame = vmj_frame_of(lua_topointer(L, -1));
    const char *source = frame.source ? (const char *)(frame.source + 1) : "";
    bool sourceless = frame.source ? source[0] == '=' || frame.first_line < 0 || !frame.line_count
                                   : !vmj_word(VMJ_BUILTIN_NAMES, frame.builtin)[0] ||
                                         frame.builtin == VMJ_C_FUNCTION;
    vms_fn fn = sourceless ? vmj_name(scan->namer, &frame) : 0;
    vms_fn_info info = vms_fn_get(fn);
    if (!info.name || info.kind == VMS_KIND_PHASE ||
        (info.kind == VMS_KIND_SCRIPT && strncmp(info.name, "(anonymous", 10) != 0))
        return;
    char *best = (char *)(uintptr_t)vms_map_get(&scan->names, fn, 0);
    if (!best) {
        best = calloc(1, VML_NAME_SIZE);
        if (!best || !vms_map_put(&scan->names, fn, 0, (uintptr_t)best)) {
            free(best);
            return;
        }
    }
    vml_prefer_path(best, path);
}

static bool apply_name(void *context, vms_map_entry *entry) {
    (void)context;
    char *name = (char *)(uintptr_t)entry->value;
    vms_fn_info info = vms_fn_get((vms_fn)entry->key);
    if (name[0] && strcmp(name, info.name) != 0)
        vms_fn_describe((vms_fn)entry->key, name, info.file, info.line);
    free(name);
    return false;
}

static void consider_loaders(export_scan *scan, lua_State *L) {
    static const char *const places[] = {"[1]", "[2]", "[3]", "[4]"};
    vml_push_module(L, "package");
    vml_raw_field(L, -1, "loaders");
    for (size_t i = 0; lua_istable(L, -1) && i < sizeof places / sizeof *places; i++) {
        lua_rawgeti(L, -1, (int)i + 1);
        consider_export(scan, L, &(vml_path){"package.loaders", "", places[i]});
        lua_pop(L, 1);
    }
    lua_pop(L, 2);
}

void vmj_name_exports(vmj_namer *namer, lua_State *L) {
    export_scan scan = {.namer = namer};
    vml_each_export(L, consider_export, &scan);
    consider_loaders(&scan, L);
    vms_map_visit(&scan.names, apply_name, NULL);
    vms_map_clear(&scan.names);
}
