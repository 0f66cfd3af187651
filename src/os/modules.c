#include "os/modules.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/safe_read.h"
#include "os/threads.h"

enum {
    MODULE_PATH_BYTES = 512 << 10,
    LONGEST_MODULE_PATH = 4096,
    /* Reading the list costs a system call for each module, and generated code misses every time.
     */
    MODULES_FRESH_FOR_NS = 100000000,
    MISS_REMEMBERED_FOR_NS = 20000000
};

typedef struct listed_module {
    vms__module module;
    /* This and the next two fields tell the module from a later one at the same address. */
    uintptr_t link;
    uintptr_t dynamic;
    uintptr_t name;
    uint32_t last_seen; /* Only the thread that is refreshing uses it. */
    uint32_t is_gone;
} listed_module;

static listed_module listed_modules[VMS__MOST_MODULES];
static uint32_t listed_module_count, modules_generation;
static uint32_t noted_loads, listed_loads;
static uint64_t modules_refreshed_ns, module_missed_ns;

/* The pid of the process that is refreshing the list. It is the lock over the rest, and is a pid so
 * that a forked child is not locked out. */
static int modules_refresher;
static uint32_t refresh_number;
static char module_paths[MODULE_PATH_BYTES];
static size_t module_paths_used;

/* The dynamic linker tells debuggers where its list is, in the program's dynamic section. */
static uintptr_t first_module_link(void) {
    const ElfW(Phdr) *parts = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    uintptr_t bias = 0, dynamic = 0;
    for (size_t i = 0; parts && i < getauxval(AT_PHNUM); i++) {
        bias = parts[i].p_type == PT_PHDR ? (uintptr_t)parts - parts[i].p_vaddr : bias;
        dynamic = parts[i].p_type == PT_DYNAMIC ? parts[i].p_vaddr : dynamic;
    }
    for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(bias + dynamic);
         dynamic && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
            return (uintptr_t)((const struct r_debug *)entry->d_un.d_ptr)->r_map;
    return 0;
}

static void read_build_id(vms__module *module, uintptr_t at, const ElfW(Phdr) * notes) {
    const size_t round = notes->p_align == 8 ? 7 : 3;
    struct {
        ElfW(Nhdr) head;
        char owner[4];
    } note;
    for (uintptr_t end = at + notes->p_memsz;
         at + sizeof note <= end && vms_read(&note, (const void *)at, sizeof note);) {
        uintptr_t content = (at + sizeof note.head + note.head.n_namesz + round) & ~round;
        if (note.head.n_type == NT_GNU_BUILD_ID && !memcmp(note.owner, "GNU", 4) &&
            note.head.n_descsz <= VMS__LONGEST_BUILD_ID &&
            vms_read(module->build_id, (const void *)content, note.head.n_descsz))
            module->build_id_size = (uint8_t)note.head.n_descsz;
        at = (content + note.head.n_descsz + round) & ~round;
    }
}

static void read_module_parts(vms__module *module, bool is_program) {
    uintptr_t parts = getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    if (!is_program) {
        ElfW(Ehdr) head;
        if (!vms_read(&head, (const void *)module->bias, sizeof head) ||
            memcmp(head.e_ident, ELFMAG, SELFMAG) != 0)
            return;
        parts = module->bias + head.e_phoff;
        count = head.e_phnum;
    }
    ElfW(Phdr) part;
    for (; count-- && vms_read(&part, (const void *)parts, sizeof part); parts += sizeof part) {
        uintptr_t at = module->bias + part.p_vaddr;
        if (part.p_type == PT_LOAD && (part.p_flags & PF_X)) {
            module->start = module->end ? module->start : at;
            module->end = at + part.p_memsz;
        } else if (part.p_type == PT_GNU_EH_FRAME) {
            module->frame_index = at;
        } else if (part.p_type == PT_NOTE) {
            read_build_id(module, at, &part);
        }
    }
}

static const char *keep_module_path(uintptr_t name, bool is_program) {
    char *path = module_paths + module_paths_used;
    if (module_paths_used + LONGEST_MODULE_PATH > sizeof module_paths)
        return "";
    ssize_t size = is_program ? readlink("/proc/self/exe", path, LONGEST_MODULE_PATH - 1)
                              : (ssize_t)vms__read_some(path, name, LONGEST_MODULE_PATH - 1);
    path[size > 0 ? size : 0] = '\0';
    module_paths_used += strlen(path) + 1;
    return path;
}

static bool is_listed_as(const listed_module *listed, uintptr_t link, const struct link_map *map) {
    return !listed->is_gone && listed->link == link && listed->module.bias == map->l_addr &&
           listed->dynamic == (uintptr_t)map->l_ld && listed->name == (uintptr_t)map->l_name;
}

/* A program may load and unload one library for ever, and it mostly comes back to the same place.
 */
static bool revive_module(const listed_module *found) {
    const vms__module *wanted = &found->module;
    for (listed_module *each = listed_modules; wanted->build_id_size && each < found; each++) {
        if (!each->is_gone || each->module.start != wanted->start ||
            memcmp(each->module.build_id, wanted->build_id, sizeof wanted->build_id) != 0)
            continue;
        each->link = found->link;
        each->name = found->name;
        each->last_seen = refresh_number;
        __atomic_store_n(&each->is_gone, false, __ATOMIC_RELAXED);
        return true;
    }
    return false;
}

/* The two lists are in the same order, so the search goes on from the last module found. */
static void note_module(uintptr_t link, const struct link_map *map, uint32_t *next) {
    for (uint32_t i = 0; i < listed_module_count; i++) {
        listed_module *listed = &listed_modules[(*next + i) % listed_module_count];
        if (is_listed_as(listed, link, map)) {
            listed->last_seen = refresh_number;
            *next = listed->module.number;
            return;
        }
    }
    if (listed_module_count == VMS__MOST_MODULES)
        return;
    listed_module *added = &listed_modules[listed_module_count];
    *added = (listed_module){{.bias = map->l_addr, .number = (uint16_t)(listed_module_count + 1)},
                             link,
                             (uintptr_t)map->l_ld,
                             (uintptr_t)map->l_name,
                             refresh_number,
                             false};
    read_module_parts(&added->module, !map->l_prev);
    if (!added->module.end || revive_module(added))
        return;
    added->module.path = keep_module_path(added->name, !map->l_prev);
    __atomic_store_n(&listed_module_count, listed_module_count + 1, __ATOMIC_RELEASE);
}

static void read_module_list(void) {
    uintptr_t link = first_module_link(), previous = 0;
    uint32_t next = 0;
    refresh_number++;
    for (struct link_map map; link; previous = link, link = (uintptr_t)map.l_next) {
        /* The list is being changed, or this link has been freed. */
        if (!vms_read(&map, (const void *)link, sizeof map) || (uintptr_t)map.l_prev != previous)
            return;
        note_module(link, &map, &next);
    }
    for (listed_module *each = listed_modules; each < listed_modules + listed_module_count; each++)
        if (!each->is_gone && each->last_seen != refresh_number) {
            __atomic_store_n(&each->is_gone, true, __ATOMIC_RELAXED);
            __atomic_fetch_add(&modules_generation, 1, __ATOMIC_RELEASE);
        }
}

static void refresh_modules_now(void) {
    VMS__KEEP_ERRNO;
    int process = getpid();
    if (__atomic_exchange_n(&modules_refresher, process, __ATOMIC_ACQUIRE) == process)
        return;
    uint32_t loads = __atomic_load_n(&noted_loads, __ATOMIC_ACQUIRE);
    read_module_list();
    __atomic_store_n(&listed_loads, loads, __ATOMIC_RELEASE);
    __atomic_store_n(&modules_refreshed_ns, vms_now_ns(), __ATOMIC_RELAXED);
    __atomic_store_n(&modules_refresher, 0, __ATOMIC_RELEASE);
}

void vms__modules_refresh(void) {
    if (vms_now_ns() >
        __atomic_load_n(&modules_refreshed_ns, __ATOMIC_RELAXED) + MODULES_FRESH_FOR_NS)
        refresh_modules_now();
}

void vms__modules_note_load(void) { __atomic_fetch_add(&noted_loads, 1, __ATOMIC_RELEASE); }

static bool lists_every_load(void) {
    return __atomic_load_n(&listed_loads, __ATOMIC_ACQUIRE) ==
           __atomic_load_n(&noted_loads, __ATOMIC_RELAXED);
}

void vms__modules_catch_up(void) {
    enum { NAP_NS = 200000, MOST_NAPS = 2500 };
    for (int naps = 0; !lists_every_load(); naps++) {
        if (naps == MOST_NAPS) {
            /* Later callers must not wait for a refresh that is stuck. */
            __atomic_store_n(&listed_loads, __atomic_load_n(&noted_loads, __ATOMIC_RELAXED),
                             __ATOMIC_RELAXED);
            return;
        }
        if (naps)
            vms__nap(NAP_NS);
        refresh_modules_now();
    }
}

static const vms__module *find_listed_module(uintptr_t address) {
    for (uint32_t i = __atomic_load_n(&listed_module_count, __ATOMIC_ACQUIRE); i--;)
        if (vms__module_holds(&listed_modules[i].module, address) &&
            !__atomic_load_n(&listed_modules[i].is_gone, __ATOMIC_RELAXED))
            return &listed_modules[i].module;
    return NULL;
}

const vms__module *vms__module_at(uintptr_t address) {
    const vms__module *found = find_listed_module(address);
    if (found || !address ||
        vms_now_ns() <
            __atomic_load_n(&module_missed_ns, __ATOMIC_RELAXED) + MISS_REMEMBERED_FOR_NS)
        return found;
    refresh_modules_now();
    if (!(found = find_listed_module(address)))
        __atomic_store_n(&module_missed_ns, vms_now_ns(), __ATOMIC_RELAXED);
    return found;
}

const vms__module *vms__module_numbered(uint16_t number) {
    return number && number <= __atomic_load_n(&listed_module_count, __ATOMIC_ACQUIRE)
               ? &listed_modules[number - 1].module
               : NULL;
}

uint32_t vms__modules_generation(void) {
    return __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
}
