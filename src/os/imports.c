#include "os/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/loaded_objects.h"
#include "os/modules.h"
#include "os/threads.h"
#include "processor/machine.h"

enum { MOST_REDIRECTS = 128 };

/* How much of the dynamic linker's list of objects has been rewritten. New objects join its end. */
typedef struct loader_state {
    unsigned long long loads, unloads;
    size_t objects;
} loader_state;

typedef void *symbol_finder(void *handle, const char *name);

/* Held across fork, because a child would inherit the lock of dl_iterate_phdr as taken. */
static pthread_mutex_t imports_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool imports_locked_for_fork;
static loader_state rewritten;
static const vms__redirect *all_redirects[MOST_REDIRECTS];
static size_t redirect_count; /* Published after the entries, and also read without the lock. */
static uintptr_t stubs[MOST_REDIRECTS]; /* See forget_if_stub. 0 where there is none. */
static const vms__redirect *malloc_redirect;
static symbol_finder *real_dlsym;

typedef uintptr_t __attribute__((may_alias)) code_address;

static uintptr_t original_of(const vms__redirect *redirect) {
    return __atomic_load_n((code_address *)redirect->original, __ATOMIC_RELAXED);
}

/* Every import of every object is looked up, and its first two letters rule most of them out. */
static uint64_t second_letters[64]; /* By first letter, a bit for each. Set before the count. */

static uint64_t *letters_after_first_of(const char *name) { return &second_letters[name[0] & 63]; }

static uint64_t second_letter_of(const char *name) {
    return name[0] ? UINT64_C(1) << (name[1] & 63) : 0;
}

static const vms__redirect *const *find_redirect(const char *name) {
    size_t count = __atomic_load_n(&redirect_count, __ATOMIC_ACQUIRE);
    if (!(__atomic_load_n(letters_after_first_of(name), __ATOMIC_RELAXED) & second_letter_of(name)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (all_redirects[i]->name[0] == name[0] && strcmp(all_redirects[i]->name, name) == 0)
            return &all_redirects[i];
    return NULL;
}

/* The symbol whose address `relocation` takes, if a redirect may want it; or NULL. */
static const Elf64_Sym *import_of(const vms__loaded_object *object, const Elf64_Rela *relocation) {
    int type = (int)ELF64_R_TYPE(relocation->r_info);
    if (type != VMS__RELOCATION_CALL && type != VMS__RELOCATION_ADDRESS &&
        (type != VMS__RELOCATION_DATA || !malloc_redirect))
        return NULL;
    const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    return symbol->st_shndx == SHN_UNDEF || (object->is_libc && malloc_redirect) ? symbol : NULL;
}

static bool protect_sealed_pages(const vms__loaded_object *object, int protection) {
    return mprotect((void *)object->sealed_start, object->sealed_end - object->sealed_start,
                    protection) == 0;
}

/* Where the calls that `object` makes should go, or 0 to leave them. */
static uintptr_t destination_of(const vms__loaded_object *object, bool is_own,
                                const vms__redirect *redirect, const Elf64_Sym *symbol,
                                bool is_data) {
    if (!redirect->is_of_allocator)
        return is_own || is_data || symbol->st_shndx != SHN_UNDEF
                   ? 0
                   : (uintptr_t)redirect->replacement;
    if (object->is_libc && redirect->replacement_in_libc)
        return (uintptr_t)redirect->replacement_in_libc;
    bool is_spared = is_own || object->is_libc ||
                     (malloc_redirect && vms__object_holds(object, original_of(malloc_redirect)));
    return is_spared ? original_of(redirect) : (uintptr_t)redirect->replacement;
}

/* What the slot should hold in place of `target`, or 0 to leave it. A call slot that points into
 * its own object has not been bound yet. A slot that is bound to anything but the original was
 * bound so on purpose, and is left. A stub of the main program leads to the replacement already, so
 * it is replaced only for the objects that must reach the original. */
static uintptr_t new_target(const vms__loaded_object *object, bool is_own,
                            const Elf64_Rela *relocation) {
    const Elf64_Sym *symbol = import_of(object, relocation);
    const vms__redirect *const *entry =
        symbol ? find_redirect(object->names + symbol->st_name) : NULL;
    uintptr_t at = object->base + relocation->r_offset;
    bool is_data = (int)ELF64_R_TYPE(relocation->r_info) == VMS__RELOCATION_DATA;
    if (!entry || at == (uintptr_t)(*entry)->original ||
        (is_data && (at < object->writable_start || at % sizeof at)))
        return 0;
    uintptr_t target = __atomic_load_n((uintptr_t *)at, __ATOMIC_RELAXED);
    uintptr_t destination = destination_of(object, is_own, *entry, symbol, is_data);
    bool is_due =
        target && target == stubs[entry - all_redirects]
            ? destination != (uintptr_t)(*entry)->replacement
            : target == original_of(*entry) || (!is_data && vms__object_holds(object, target));
    return is_due && destination != target ? destination : 0;
}

/* An object `is_own` if it holds this code, and is not the main program. */
static void rewrite_object(const vms__loaded_object *object, bool is_own) {
    bool unsealed = false;
    for (size_t table = 0; table < 2; table++) {
        for (size_t i = 0; i < object->relocation_counts[table]; i++) {
            const Elf64_Rela *relocation = &object->relocations[table][i];
            uintptr_t target = new_target(object, is_own, relocation);
            if (!target)
                continue;
            uintptr_t at = object->base + relocation->r_offset;
            bool sealed = at >= object->sealed_start && at < object->sealed_end;
            if (sealed && !unsealed)
                unsealed = protect_sealed_pages(object, PROT_READ | PROT_WRITE);
            if (!sealed || unsealed)
                __atomic_store_n((uintptr_t *)at, target, __ATOMIC_RELEASE);
        }
    }
    if (unsealed)
        protect_sealed_pages(object, PROT_READ);
}

static int read_loader_state(struct dl_phdr_info *info, size_t size, void *state) {
    (void)size;
    *(loader_state *)state = (loader_state){info->dlpi_adds, info->dlpi_subs, 0};
    return 1;
}

static int rewrite_if_new(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    loader_state *state = context;
    if (info->dlpi_adds != state->loads || info->dlpi_subs != state->unloads)
        return 1;
    size_t position = state->objects++;
    if (state->unloads == rewritten.unloads && position < rewritten.objects)
        return 0;
    vms__loaded_object object = vms__describe_object(info);
    rewrite_object(&object, position && vms__object_holds(&object, (uintptr_t)&rewritten));
    return 0;
}

/* The dynamic linker lists an object before it has filled in the slots, and would crash on pages
 * that we sealed again meanwhile. dladdr waits for a dlopen on another thread, so a list that is
 * the same before and after it holds only finished objects. False if the list changed. */
static bool try_to_rewrite_new_objects(void) {
    loader_state state = {0};
    if (!vms__mutex_lock_soon(&imports_lock))
        return true;
    dl_iterate_phdr(read_loader_state, &state);
    bool done = rewritten.objects && state.loads == rewritten.loads;
    pthread_mutex_unlock(&imports_lock);
    if (done)
        return true;
    dladdr(NULL, &(Dl_info){0});
    if (!vms__mutex_lock_soon(&imports_lock))
        return true;
    done = dl_iterate_phdr(rewrite_if_new, &state) == 0;
    if (done) {
        rewritten = state;
        vms__modules_note_load();
    }
    pthread_mutex_unlock(&imports_lock);
    return done;
}

static void rewrite_new_objects(void) {
    for (int tries = 0; tries < 16 && !try_to_rewrite_new_objects(); tries++)
        continue;
}

static void *find_replacement(void *handle, const char *name) {
    void *found = real_dlsym(handle, name);
    const vms__redirect *redirect = *find_redirect(name);
    return (uintptr_t)found == original_of(redirect) ? (void *)redirect->replacement : found;
}

__attribute__((noinline)) static symbol_finder *choose_finder(void *handle, const char *name) {
    VMS__KEEP_ERRNO;
    rewrite_new_objects();
    return handle != RTLD_NEXT && find_redirect(name) ? find_replacement : real_dlsym;
}

/* dlsym searches on behalf of the object that its return address is in, so this must be a jump. */
#if defined(__clang__)
__attribute__((disable_sanitizer_instrumentation)) static void *on_dlsym(void *handle,
                                                                         const char *name) {
    __attribute__((musttail)) return choose_finder(handle, name)(handle, name);
}
#else
__attribute__((optimize("O2", "optimize-sibling-calls"), no_sanitize_thread)) static void *
on_dlsym(void *handle, const char *name) {
    return choose_finder(handle, name)(handle, name);
}
#endif

/* A main program that is not position-independent offers a stub of its own as the address of a
 * function that it imports. The stub jumps through a slot that is about to be rewritten. */
static int forget_if_stub(struct dl_phdr_info *main_program, size_t size, void *context) {
    (void)size;
    uintptr_t *address = context;
    vms__loaded_object object = vms__describe_object(main_program);
    for (size_t i = 0; vms__object_holds(&object, *address) && i < object.relocation_counts[0];
         i++) {
        const Elf64_Sym *symbol = import_of(&object, &object.relocations[0][i]);
        if (symbol && symbol->st_value && object.base + symbol->st_value == *address)
            *address = 0;
    }
    return 1;
}

/* The first definition after the main program, which may be a preloaded library's. RTLD_NEXT would
 * pass over that. A library's handle also finds what it depends on, which is not its own. */
static uintptr_t find_behind_stub(const char *name, uintptr_t stub) {
    struct link_map *object = NULL, *owner;
    void *program = stub ? dlopen(NULL, RTLD_LAZY) : NULL;
    if (program)
        dlinfo(program, RTLD_DI_LINKMAP, &object);
    while (object && (object = object->l_next)) {
        void *handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        void *found = handle ? dlsym(handle, name) : NULL;
        if (handle)
            dlclose(handle);
        if (found && dladdr1(found, &(Dl_info){0}, (void **)&owner, RTLD_DL_LINKMAP) &&
            owner == object)
            return (uintptr_t)found;
    }
    return (uintptr_t)dlsym(RTLD_NEXT, name);
}

/* If another copy of the recorder came first, dlsym gives its replacement, and both are called. */
static bool find_original(const vms__redirect *redirect, uintptr_t *stub) {
    uintptr_t offered = (uintptr_t)dlsym(RTLD_DEFAULT, redirect->name), address = offered;
    pthread_mutex_lock(&imports_lock);
    dl_iterate_phdr(forget_if_stub, &address);
    pthread_mutex_unlock(&imports_lock);
    *stub = address ? 0 : offered;
    address = address ? address : find_behind_stub(redirect->name, offered);
    __atomic_store_n((code_address *)redirect->original, address, __ATOMIC_RELAXED);
    if (!offered || *stub)
        dlerror();
    return address;
}

static void add_redirect(const vms__redirect *redirect) {
    uintptr_t stub;
    if (find_redirect(redirect->name) || !find_original(redirect, &stub))
        return;
    pthread_mutex_lock(&imports_lock);
    if (redirect_count < MOST_REDIRECTS) {
        all_redirects[redirect_count] = redirect;
        stubs[redirect_count] = stub;
        __atomic_fetch_or(letters_after_first_of(redirect->name), second_letter_of(redirect->name),
                          __ATOMIC_RELAXED);
        if (strcmp(redirect->name, "malloc") == 0)
            malloc_redirect = redirect;
        __atomic_store_n(&redirect_count, redirect_count + 1, __ATOMIC_RELEASE);
    }
    rewritten.objects = 0;
    pthread_mutex_unlock(&imports_lock);
}

static void lock_imports_for_fork(void) {
    imports_locked_for_fork = vms__mutex_lock_soon(&imports_lock);
}

static void unlock_imports_in_parent(void) {
    if (imports_locked_for_fork)
        pthread_mutex_unlock(&imports_lock);
}

static void unlock_imports_in_child(void) {
    imports_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_the_loader(void) {
    static const vms__redirect lookup = VMS__REDIRECT("dlsym", on_dlsym, real_dlsym);
    pthread_atfork(lock_imports_for_fork, unlock_imports_in_parent, unlock_imports_in_child);
    add_redirect(&lookup);
}

void vms__redirect_imports(const vms__redirect *redirects, size_t count) {
    VMS__KEEP_ERRNO;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_the_loader);
    for (size_t i = 0; i < count; i++)
        add_redirect(&redirects[i]);
    rewrite_new_objects();
}
