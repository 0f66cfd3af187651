#include "namer.h"

#include "events.h"
#include "runtime.h"
#include "search.h"
#include "words.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ENTRIES_PER_ID = 4, MAX_SOURCE_BYTES = 64 << 20 };

/* Set in every cached value, since an id may be 0. */
#define CACHED (UINT64_C(1) << 32)

/* Ids of C functions by address, for all namers. lua_close unloads libraries before the recording
 * stops, so an address cannot be looked up a second time. */
static vms_map symbols;
static pthread_mutex_t symbols_lock = PTHREAD_MUTEX_INITIALIZER;

static vms_fn name_symbol(const void *address) {
    pthread_mutex_lock(&symbols_lock);
    vms_fn fn = (vms_fn)vms_map_get(&symbols, (uintptr_t)address, 0);
    if (!fn) {
        fn = vms_fn_from_symbol(address);
        vms_map_put(&symbols, (uintptr_t)address, 0, fn);
    }
    pthread_mutex_unlock(&symbols_lock);
    return fn;
}

void vmj_namer_open(vmj_namer *namer) {
    *namer = (vmj_namer){0};
    vml_scripts_open(&namer->scripts);
}

void vmj_namer_close(vmj_namer *namer) {
    vms_map_clear(&namer->ids);
    vml_scripts_close(&namer->scripts);
    vms_map_clear(&symbols);
}

/* A copy of the frame's source string, or NULL if that has been freed. */
static vmj_string *copy_source(const vmj_frame *frame) {
    vmj_string head;
    vmj_copy_safely(&head, frame->source, sizeof head);
    size_t size = sizeof head + head.length + 1;
    vmj_string *copy = head.length < MAX_SOURCE_BYTES ? malloc(size) : NULL;
    if (copy && vmj_copy_safely(copy, frame->source, size) && copy->type == VMJ_STRING &&
        copy->id == frame->source_id && copy->length == head.length) {
        ((char *)(copy + 1))[head.length] = '\0';
        return copy;
    }
    free(copy);
    return NULL;
}

static vms_fn name_script(vmj_namer *namer, const vmj_frame *frame) {
    vmj_string *source = copy_source(frame);
    if (!source)
        return VMS_FN_UNKNOWN;
    const char *text = (const char *)(source + 1);
    vml_script script = {text,
                         source->length,
                         frame->first_line,
                         frame->first_line + frame->line_count,
                         frame->parameters,
                         0};
    vms_fn fn;
    if (frame->first_line < 0) {
        fn = vms_fn_intern(VMS_KIND_NATIVE, text, NULL, 0);
    } else if (!frame->first_line && !frame->line_count) {
        char name[VML_NAME_SIZE];
        snprintf(name, sizeof name, "(anonymous, stripped, %u instructions)", frame->code_size);
        fn = vms_fn_intern(VMS_KIND_SCRIPT, name, text + (text[0] == '@' || text[0] == '='), 0);
    } else {
        fn = vml_script_fn(&namer->scripts, &script, namer->state, namer->call);
    }
    free(source);
    return fn;
}

static vms_fn name_native(const vmj_frame *frame) {
    if (frame->builtin == VMJ_C_FUNCTION) {
        lua_CFunction function = (lua_CFunction)frame->code;
        bool own = vml_is_module_function(function) || vmj_is_event_handler(function);
        return own ? 0 : name_symbol(frame->code);
    }
    char numbered[VML_NAME_SIZE];
    snprintf(numbered, sizeof numbered, "(anonymous built-in %u)", frame->builtin);
    const char *name = vmj_word(VMJ_BUILTIN_NAMES, frame->builtin);
    return vms_fn_intern(VMS_KIND_NATIVE, name[0] ? name : numbered, NULL, 0);
}

static __attribute__((noinline)) vms_fn name_anew(vmj_namer *namer, const vmj_frame *frame,
                                                  uintptr_t key, uintptr_t subkey) {
    int saved_errno = errno;
    vms_fn fn = frame->source ? name_script(namer, frame) : name_native(frame);
    /* Nothing says when code is freed, so source that is loaded again and again would pile up
     * entries. Ids are consecutive, so the highest tells how many functions there really are. */
    namer->highest = fn > namer->highest ? fn : namer->highest;
    if (namer->ids.count > (size_t)namer->highest * ENTRIES_PER_ID)
        vms_map_clear(&namer->ids);
    vms_map_put(&namer->ids, key, subkey, fn | CACHED);
    errno = saved_errno;
    return fn;
}

vms_fn vmj_name(vmj_namer *namer, const vmj_frame *frame) {
    /* The address alone would take new code for the old code that was freed there. */
    uintptr_t key =
        (uintptr_t)frame->code + frame->builtin + ((uintptr_t)frame->code_size << VMJ_POINTER_BITS);
    uintptr_t subkey = (uintptr_t)frame->source_id << 32 | (uint32_t)frame->first_line;
    uint64_t cached = vms_map_get(&namer->ids, key, subkey);
    return cached ? (vms_fn)cached : name_anew(namer, frame, key, subkey);
}

vms_fn vmj_name_callee(vmj_namer *namer, const vmj_frame *frame, lua_State *L, lua_Debug *call) {
    namer->state = L;
    namer->call = call;
    vms_fn fn = vmj_name(namer, frame);
    namer->state = NULL;
    return fn;
}

size_t vmj_name_stack(vmj_namer *namer, const vmj_stack *stack, vms_tier tier,
                      vms_location *locations) {
    size_t count = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const vmj_frame *frame = &stack->frames[i];
        vms_fn fn = vmj_name(namer, frame);
        if (!fn)
            continue;
        bool native = !frame->source || frame->first_line < 0;
        locations[count++] = (vms_location){fn, native ? VMS_TIER_NATIVE : tier,
                                            i == stack->line_frame ? stack->line : 0};
        tier = VMS_TIER_INTERP;
    }
    if (stack->truncated)
        locations[count++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    return count;
}

vms_fn vmj_name_foreign(uintptr_t address) {
    Dl_info found, luajit;
    if (!dladdr((void *)address, &found) || !dladdr((void *)lua_gettop, &luajit) ||
        found.dli_fbase == luajit.dli_fbase)
        return 0;
    if (found.dli_saddr)
        return vms_fn_from_symbol(found.dli_saddr);
    const char *slash = strrchr(found.dli_fname, '/');
    return vms_fn_intern(VMS_KIND_NATIVE, slash ? slash + 1 : found.dli_fname, NULL, 0);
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
