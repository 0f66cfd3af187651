#include "inspect/identify.h"

#include <string.h>

#include "inspect/target_symbols.h"

static target_module *program_of(target *process) {
    return &g_array_index(process->modules, target_module, 0);
}

static uint64_t find_symbol(target *process, const char *name, bool is_thorough,
                            found_runtime *found) {
    uint64_t address = target_symbol(process, name, &found->module);
    found->is_exported = address;
    if (address)
        return address;
    found->module = is_thorough ? program_of(process) : NULL;
    return is_thorough ? target_symbol_in(process, found->module, name) : 0;
}

/* Finds `prefix` with a digit after it in the module's file, and gives the version there. */
static bool find_version(target *process, target_module *module, const char *prefix,
                         unsigned version[3]) {
    size_t size = 0, length = strlen(prefix);
    const char *at = target_module_bytes(process, module, &size), *end = at ? at + size : NULL;
    while (at && (at = memmem(at, end - at, prefix, length)) && (at += length) < end) {
        if (!g_ascii_isdigit(*at))
            continue;
        g_autofree char *text = g_strndup(at, MIN(end - at, 32));
        char *rest = text;
        for (int i = 0; i < 3; i++)
            version[i] = g_ascii_strtoull(rest + (*rest == '.'), &rest, 10);
        return true;
    }
    return false;
}

static bool find_python(target *process, bool is_thorough, found_runtime *found) {
    uint64_t state = find_symbol(process, "_PyRuntime", is_thorough, found), version = 0;
    if (!state)
        return false;
    if (!target_read(process, &version, target_symbol_in(process, found->module, "Py_Version"),
                     sizeof version)) {
        g_strlcpy(found->abi, "3", sizeof found->abi);
        g_strlcpy(found->title, "Python before 3.11", sizeof found->title);
        return true;
    }
    unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
    /* From 3.13 the state starts with a cookie, the version, and whether it is free-threaded. */
    uint64_t start[3] = {0};
    bool is_free = minor >= 13 && target_read(process, start, state, sizeof start) && start[2];
    g_snprintf(found->abi, sizeof found->abi, "%u.%u%s", major, minor, is_free ? "t" : "");
    g_snprintf(found->title, sizeof found->title, "Python %u.%u.%u%s", major, minor,
               (unsigned)(version >> 8 & 0xff), is_free ? ", free-threaded" : "");
    return true;
}

static bool find_ruby(target *process, bool is_thorough, found_runtime *found) {
    int api[2];
    char version[16] = "";
    uint64_t address = find_symbol(process, "ruby_api_version", is_thorough, found);
    if (!address || !target_read(process, api, address, sizeof api))
        return false;
    target_read_some(process, version, target_symbol_in(process, found->module, "ruby_version"),
                     sizeof version - 1);
    g_snprintf(found->abi, sizeof found->abi, "%d.%d", api[0], api[1]);
    g_snprintf(found->title, sizeof found->title, "Ruby %.*s", (int)strspn(version, "0123456789."),
               version);
    return true;
}

/* Without symbols, a Lua still shows by the text of its version. */
static bool find_luajit(target *process, bool is_thorough, found_runtime *found) {
    unsigned version[3];
    size_t size = 0;
    if (!find_symbol(process, "luaJIT_setmode", is_thorough, found)) {
        if (!is_thorough)
            return false;
        /* Programs that only mention LuaJIT lack its table of events. */
        const char *bytes = target_module_bytes(process, found->module, &size);
        static const char events[] = "_VMEVENTS";
        if (!bytes || !memmem(bytes, size, events, sizeof events))
            return false;
    }
    if (!find_version(process, found->module, "LuaJIT ", version))
        return false;
    g_snprintf(found->abi, sizeof found->abi, "%u.%u", version[0], version[1]);
    g_snprintf(found->title, sizeof found->title, "LuaJIT %s", found->abi);
    return true;
}

static bool find_lua(target *process, bool is_thorough, found_runtime *found) {
    unsigned version[3];
    if (!find_symbol(process, "lua_gettop", is_thorough, found) && !is_thorough)
        return false;
    if (!find_version(process, found->module, "$LuaVersion: Lua ", version) &&
        !find_version(process, found->module, "$Lua: Lua ", version))
        return false;
    g_snprintf(found->abi, sizeof found->abi, "%u.%u", version[0], version[1]);
    g_snprintf(found->title, sizeof found->title, "Lua %s.%u", found->abi, version[2]);
    return true;
}

static bool find_jvm(target *process, bool is_thorough, found_runtime *found) {
    enum { OLDEST = 17 };
    if (!find_symbol(process, "JNI_CreateJavaVM", is_thorough, found))
        return false;
    unsigned version[3];
    if (!target_symbol_in(process, found->module, "gHotSpotVMStructs") ||
        !find_version(process, found->module, " JRE (", version)) {
        g_strlcpy(found->title, "JVM", sizeof found->title);
        found->obstacle = "its JVM is not HotSpot, or is a minimal build. Use OpenJDK 17 or 25";
        return true;
    }
    /* Java 8 calls itself 1.8. */
    unsigned major = version[version[0] == 1];
    g_strlcpy(found->abi, "hotspot", sizeof found->abi);
    g_snprintf(found->title, sizeof found->title, "HotSpot %u", major);
    found->obstacle = major < OLDEST ? "its Java is too old. Use 17 or 25" : NULL;
    return true;
}

static bool find_moar(target *process, bool is_thorough, found_runtime *found) {
    g_strlcpy(found->title, "MoarVM", sizeof found->title);
    return find_symbol(process, "MVM_vm_create_instance", is_thorough, found);
}

GArray *identify_runtimes(target *process) {
    static const struct {
        const char *name;
        bool (*find)(target *process, bool is_thorough, found_runtime *found);
    } finders[] = {{"python", find_python}, {"ruby", find_ruby}, {"jvm", find_jvm},
                   {"luajit", find_luajit}, {"lua", find_lua},   {"moar", find_moar}};
    GArray *all = g_array_new(FALSE, FALSE, sizeof(found_runtime));
    /* The first round looks only at exported symbols. The second has to read the whole program, so
     * it is the last resort. */
    for (int is_thorough = 0; is_thorough < 2 && process->modules->len && !all->len; is_thorough++)
        for (size_t i = 0; i < G_N_ELEMENTS(finders); i++) {
            found_runtime found = {.name = finders[i].name};
            if (finders[i].find(process, is_thorough, &found))
                g_array_append_val(all, found);
        }
    return all;
}
