/* The loader's side of `vmscope attach`. It runs on a thread of its own, and prints nothing. */
#include "attach.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#include <vmscope/attach.h>

#include "loader.h"

enum { HIGH_DESCRIPTOR = 900, SPARE_DESCRIPTORS = 8 };

/* The naps grow, and come to three seconds. A command that is slower has been killed. */
enum { NAP_STEP_NS = 150000, LONGEST_NAP_NS = 200 * NAP_STEP_NS };

/* Programs count on getting the lowest free descriptor, so ours stay far above theirs. */
static int move_high(int low) {
    int top = getdtablesize() - SPARE_DESCRIPTORS;
    int least = top < HIGH_DESCRIPTOR ? top : HIGH_DESCRIPTOR;
    int high = low >= 0 && least > low ? fcntl(low, F_DUPFD_CLOEXEC, least) : -1;
    if (high < 0)
        return low;
    close(low);
    return high;
}

/* The command opens its own end. One that was left here could be inherited, and keep the pipe open.
 */
static int make_pipe_end(int end) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    close(ends[!end]);
    return move_high(ends[end]);
}

static bool receive(int pipe, void *into, size_t size) {
    for (long nap = NAP_STEP_NS; nap <= LONGEST_NAP_NS; nap += NAP_STEP_NS) {
        int waiting = 0;
        if (ioctl(pipe, FIONREAD, &waiting) != 0)
            return false;
        if ((size_t)waiting >= size)
            return read(pipe, into, size) == (ssize_t)size;
        nanosleep(&(struct timespec){0, nap}, NULL);
    }
    return false;
}

typedef struct adapter_search {
    const char *name;
    char path[PATH_MAX];
} adapter_search;

static int match_adapter(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    adapter_search *search = context;
    size_t length = strlen(object->dlpi_name), wanted = strlen(search->name);
    if (length < wanted || length >= PATH_MAX ||
        strcmp(object->dlpi_name + length - wanted, search->name) != 0)
        return 0;
    memcpy(search->path, object->dlpi_name, length + 1);
    return 1;
}

/* Two copies of an adapter would not know of each other's hooks. The one from an earlier attach
 * comes first, and then one that the program has loaded itself, from any installation. */
static void *open_adapter(const attach_request *request, int image) {
    static void *earlier;
    void *adapter = __atomic_load_n(&earlier, __ATOMIC_ACQUIRE);
    adapter_search search = {.name = request->adapter_name};
    if (!adapter && dl_iterate_phdr(match_adapter, &search))
        adapter = dlopen(search.path, RTLD_NOW | RTLD_NOLOAD);
    if (!adapter)
        loader_make_global((const void *)(uintptr_t)request->runtime);
    if (!adapter && request->adapter_path[0])
        adapter = dlopen(request->adapter_path, RTLD_NOW);
    /* The linker remembers a library by this name, so it is none that a program would use. */
    snprintf(search.path, sizeof search.path, "/proc/self/fd/./%d", image);
    if (!adapter)
        adapter = dlopen(search.path, RTLD_NOW);
    __atomic_store_n(&earlier, adapter, __ATOMIC_RELEASE);
    return adapter;
}

/* Waits for the command to send the adapter, and gives its entry. NULL if there is none, and the
 * note then has the reason. The caller frees `*options`. */
static vms_attach_entry *await_adapter(int note, const vms_channel *channel, char **options) {
    int image = move_high(memfd_create("vmscope-adapter", MFD_CLOEXEC));
    vms_attach_entry *entry = NULL;
    attach_request request;
    if (image < 0 || channel->to_command < 0 || channel->from_command < 0) {
        dprintf(note, "it has no descriptors to spare\n");
    } else if (dprintf(note, ATTACH_READY " %d %d %d\n", channel->to_command, channel->from_command,
                       image) > 0 &&
               receive(channel->from_command, &request, sizeof request) &&
               (*options = malloc(request.options_size)) &&
               receive(channel->from_command, *options, request.options_size)) {
        void *adapter = open_adapter(&request, image);
        if (!adapter)
            dprintf(note, "its adapter does not load: %s\n", dlerror());
        else if (!(entry = (vms_attach_entry *)dlsym(adapter, VMS_ATTACH_ENTRY)))
            dprintf(note, "its adapter is one that cannot attach; rebuild it with 'vmscope "
                          "build-adapter'\n");
    }
    close(image);
    return entry;
}

LOADER_EXPORT void attach_from_stub(int note) __asm__(ATTACH_LOADER_ENTRY);

void attach_from_stub(int note) {
    /* Before glibc 2.34, pthread_setname_np would bring libpthread into every process. */
    prctl(PR_SET_NAME, "vmscope");
    note = move_high(note);
    vms_channel channel = {sizeof channel, make_pipe_end(1), make_pipe_end(0), NULL};
    char *options = NULL;
    vms_attach_entry *entry = await_adapter(note, &channel, &options);
    close(note);
    channel.options = options;
    if (entry) {
        entry(&channel);
    } else {
        close(channel.to_command);
        close(channel.from_command);
    }
    free(options);
}
