/* The recorder is linked into this program, so its own calls of malloc are redirected too. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

#define AT_EXIT " from live join censuses on censuses.id = live.census where reason = 'exit'"

enum { PAGE = 4096, MEGABYTE = 1 << 20 };

static void *(*take)(int way, size_t bytes);
static void (*give_back)(int way, void *block, size_t bytes);
static void *library;
static int ways;

static _Thread_local volatile uint32_t line; /* Blocks are ignored while it is 0. */
static vms_block_verdict verdict;
static unsigned walks;

static vms_block_verdict on_block(G_GNUC_UNUSED void *context, vms_thread *asked,
                                  vms_block *block) {
    if (!line)
        return VMS_BLOCK_IGNORE;
    if (verdict == VMS_BLOCK_LOCATED)
        vms_locate(asked, &(vms_location){script("located"), 0, line}, 1);
    block->stamp = 2 * (uint64_t)line;
    block->line = line;
    return verdict;
}

static bool walk_stack(G_GNUC_UNUSED void *context, G_GNUC_UNUSED vms_thread *walked,
                       vms_walk *walk) {
    if (walk->registers || !line)
        return false;
    walks++;
    *(vms_location *)walk->frames = (vms_location){script("walked"), 0, line};
    walk->depth = 1;
    return true;
}

static void start_blocks(const char *settings, vms_block_verdict wanted) {
    verdict = wanted;
    line = walks = 0;
    host.walk_stack = walk_stack;
    start(settings);
    vms_block_host blocks = {.size = sizeof blocks, .on_block = on_block};
    assert_int_equal(vms_blocks_start(recording, &blocks), VMS_OK);
    library = dlopen(ALLOCATING_LIBRARY, RTLD_NOW);
    assert_non_null(library);
    take = dlsym(library, "take");
    give_back = dlsym(library, "give_back");
    ways = ((int (*)(void))dlsym(library, "count_ways"))();
}

static void *take_at(uint32_t at, int way, size_t bytes) {
    line = at;
    void *block = take(way, bytes);
    line = 0;
    return block;
}

TEST_CASE(every_way_to_allocate_counts_once_in_a_library_loaded_later) {
    start_blocks("record=samples,live", VMS_BLOCK_LOCATED);
    void *kept[32] = {0};
    for (int way = 0; way < ways; way++) {
        kept[way] = take_at(1 + way, way, PAGE);
        give_back(way, take_at(1 + way, way, MEGABYTE), MEGABYTE);
    }
    finish();
    assert_rows("select count(*), min(count), max(count), min(bytes), max(bytes) from allocations",
                "12|2|2|1052672|1052672");
    assert_rows("select type, count(*), sum(live.bytes)" AT_EXIT " group by 1",
                "(malloc)|11|45056 (mmap)|1|4096");
    assert_rows("select bytes from censuses where reason = 'peak'", "1097728");
    for (int way = 0; way < ways; way++)
        give_back(way, kept[way], PAGE);
}

TEST_CASE(nothing_is_recorded_for_a_vm_that_has_not_asked_or_has_stopped) {
    start_blocks("record=samples,live", VMS_BLOCK_LOCATED);
    finish();
    start("record=samples,live");
    give_back(0, take_at(1, 0, PAGE), PAGE);
    finish();
    assert_rows("select count(*) from allocations", "0");
}

TEST_CASE(a_stack_is_walked_once_for_each_stamp) {
    start_blocks("record=samples,alloc", VMS_BLOCK_WALK);
    for (uint32_t i = 0; i < 100; i++)
        give_back(0, take_at(5 + i % 2, 0, 10), 10);
    finish();
    assert_rows("select function, site_line, count from allocations order by 2",
                "walked|5|50 walked|6|50");
    assert_int_equal(walks, 2);
}

TEST_CASE(a_thread_that_the_vm_does_not_know_counts) {
    start_blocks("record=samples,live", VMS_BLOCK_LOCATED);
    ((int (*)(void))dlsym(library, "keep_on_a_thread"))();
    finish();
    assert_rows("select function, live.bytes" AT_EXIT, "(native thread)|1048576");
}

TEST_CASE(any_part_of_a_mapping_can_go) {
    start_blocks("record=samples,live alloc-rate=1M", VMS_BLOCK_LOCATED);
    char *pages = take_at(1, ways - 1, 10 * (size_t)PAGE);
    munmap(pages, PAGE);
    munmap(pages + 9 * (size_t)PAGE, PAGE);
    munmap(pages + 4 * (size_t)PAGE, 1);
    line = 2;
    void *reserved = mmap(NULL, MEGABYTE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *moved =
        mremap(pages + 5 * (size_t)PAGE, 4 * (size_t)PAGE, 5 * (size_t)PAGE, MREMAP_MAYMOVE);
    line = 0;
    finish();
    assert_rows("select site_line, live.bytes" AT_EXIT " order by 1", "1|12288 2|20480");
    assert_rows("select bytes from censuses where reason = 'peak'", "40960");
    munmap(reserved, MEGABYTE);
    munmap(moved, 5 * (size_t)PAGE);
    munmap(pages + PAGE, 3 * (size_t)PAGE);
}

TEST_CASE(sampled_blocks_are_unbiased_for_a_mix_of_sizes) {
    static const size_t sizes[] = {16, 1000, 2047, 2048, 100000};
    start_blocks("record=samples,live alloc-rate=4096", VMS_BLOCK_LOCATED);
    for (uint32_t turn = 0; turn < 200000; turn++)
        for (uint32_t i = 0; i < G_N_ELEMENTS(sizes); i++)
            if (sizes[i] < 100 || turn % 20 == 0)
                give_back(0, take_at(1 + i, 0, sizes[i]), sizes[i]);
    finish();
    assert_sampled_near(number("select count from allocations where site_line = 1"), 200000, 20);
    assert_sampled_near(number("select bytes from allocations where site_line = 2"), 10000000, 10);
    assert_sampled_near(number("select bytes from allocations where site_line = 3"), 20470000, 6);
    assert_rows("select count from allocations where site_line > 3", "10000 10000");
    assert_rows("select bytes from censuses where reason = 'exit'", "0");
}

static uintptr_t count_visit(void *visits, uintptr_t pointer, G_GNUC_UNUSED vms_pointer_role role) {
    ++*(int *)visits;
    return pointer;
}

static size_t parts_of(void *buffer, G_GNUC_UNUSED uintptr_t address, uintptr_t *parts) {
    parts[0] = (uintptr_t)buffer;
    return 1;
}

TEST_CASE(the_vm_is_not_shown_blocks_and_may_claim_them) {
    start_blocks("record=samples,live", VMS_BLOCK_LOCATED);
    vms_alloc(thread, 16, 40, vms_label_intern("String"), 7, 0);
    void *buffer = take_at(1, 0, 1000);
    int visits = 0;
    vms_live_claim(recording, parts_of, buffer);
    vms_visit_pointers(recording, VMS_POINTER_OBJECT, count_visit, &visits);
    finish();
    assert_int_equal(visits, 1);
    assert_rows("select type, site_line, live.count, live.bytes" AT_EXIT, "String|7|1|1040");
    give_back(0, buffer, 1000);
}

TEST_CASE(errno_is_that_of_the_allocator) {
    start_blocks("record=samples,live", VMS_BLOCK_WALK);
    errno = EDOM;
    give_back(0, take_at(1, 0, 100), 100);
    assert_int_equal(errno, EDOM);
    assert_ptr_equal(take_at(1, ways - 1, SIZE_MAX / 2), MAP_FAILED);
    assert_int_equal(errno, ENOMEM);
    finish();
    assert_rows("select count, bytes from allocations", "1|100");
}

static bool is_over;

static void *allocate_until_over(void *is_known) {
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        vms_recording *active = is_known ? vms_active() : NULL;
        vms_thread *own = vms_thread_begin(active, "worker", 0, NULL);
        vms_release(active);
        for (int i = 0; i < 200; i++) {
            int way = i % 2 ? ways - 1 : 0;
            give_back(way, take_at(1, way, PAGE), PAGE);
        }
        vms_thread_end(own);
    }
    return NULL;
}

TEST_CASE(threads_allocate_through_forks_stops_and_starts) {
    start_blocks("record=samples,live", VMS_BLOCK_WALK);
    pthread_t workers[2];
    is_over = false;
    for (size_t i = 0; i < G_N_ELEMENTS(workers); i++)
        pthread_create(&workers[i], NULL, allocate_until_over, (void *)i);
    vms_block_host blocks = {.size = sizeof blocks, .on_block = on_block};
    for (int turn = 0; turn < 10; turn++) {
        pid_t child = fork();
        if (!child) {
            give_back(0, take_at(1, 0, PAGE), PAGE);
            _exit(0);
        }
        int status;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
        doze(5 * MS);
        finish();
        assert_in_range(number("select bytes from censuses where reason = 'exit'"), 0, 2 * PAGE);
        assert_int_equal(lost("call*"), 0);
        start("record=samples,live");
        vms_blocks_start(recording, &blocks);
    }
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < G_N_ELEMENTS(workers); i++)
        pthread_join(workers[i], NULL);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_way_to_allocate_counts_once_in_a_library_loaded_later),
        TEST(nothing_is_recorded_for_a_vm_that_has_not_asked_or_has_stopped),
        TEST(a_stack_is_walked_once_for_each_stamp),
        TEST(a_thread_that_the_vm_does_not_know_counts),
        TEST(any_part_of_a_mapping_can_go),
        TEST(sampled_blocks_are_unbiased_for_a_mix_of_sizes),
        TEST(the_vm_is_not_shown_blocks_and_may_claim_them),
        TEST(errno_is_that_of_the_allocator),
        TEST(threads_allocate_through_forks_stops_and_starts),
    };
    return run_statistical_tests("blocks", tests);
}
