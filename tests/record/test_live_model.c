/* Random allocations, moves and frees, in the recorder and in a plain array. */
#include <string.h>

#include "session.h"

enum { ADDRESSES = 6000, LINES = 7 };

typedef struct object {
    uint64_t bytes; /* 0 at a free address. */
    uint32_t line;
} object;

static object heap[ADDRESSES];
static uint64_t freed_bytes;

static uintptr_t address_of(int index) { return 0x7f0000000000 + (uintptr_t)index * 40; }

static void forget(int index) {
    freed_bytes += heap[index].bytes;
    heap[index].bytes = 0;
}

/* Every object takes its neighbour's place, and one in five dies. */
static uintptr_t slide(void *context, uintptr_t address, vms_pointer_role role) {
    int index = (int)((address - address_of(0)) / 40);
    assert_int_equal(role, VMS_POINTER_OBJECT);
    assert_true(heap[index].bytes);
    --*(int *)context;
    return index % 5 ? address_of(index - 1) : 0;
}

static void compact(void) {
    int unvisited = 0;
    for (int i = 0; i < ADDRESSES; i++)
        unvisited += heap[i].bytes != 0;
    vms_visit_pointers(recording, VMS_POINTER_OBJECT, slide, &unvisited);
    assert_int_equal(unvisited, 0);
    for (int i = 0; i < ADDRESSES; i += 5)
        forget(i);
    memmove(heap, heap + 1, sizeof heap - sizeof *heap);
    heap[ADDRESSES - 1].bytes = 0;
}

static void random_change(GRand *random) {
    int at = g_rand_int_range(random, 0, ADDRESSES), to = g_rand_int_range(random, 0, ADDRESSES);
    int choice = g_rand_int_range(random, 0, 10000);
    /* A few addresses are used again and again, so that many objects die young. */
    at = g_rand_boolean(random) ? at : at % 4;
    if (choice < 5000) {
        if (heap[at].bytes && (host.flags & VMS_HOST_SHORT_LIVED))
            vms_free(thread, address_of(at), 0, VMS_FREED_DIRECTLY);
        forget(at);
        heap[at] = (object){choice < 20 ? 20000000 + to : 1 + to, 1 + to % LINES};
        vms_alloc(thread, address_of(at), heap[at].bytes, VMS_LABEL_WORDS, heap[at].line, 0);
    } else if (choice < 8000) {
        forget(at);
        vms_free(thread, address_of(at), 0, to % 2 ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY);
    } else if (choice < 9990) {
        vms_live_move(recording, address_of(at), address_of(to));
        if (heap[at].bytes && at != to) {
            forget(to);
            heap[to] = heap[at];
            heap[at].bytes = 0;
        }
    } else if (choice < 9992) {
        compact();
    } else {
        vms_thread_end(thread);
        vms_flush(recording);
        thread = vms_thread_begin(recording, "main", 0, NULL);
    }
}

static char *census_of_model(void) {
    GString *text = g_string_new(NULL);
    for (uint32_t line = 1; line <= LINES; line++) {
        unsigned long long count = 0, bytes = 0;
        for (int i = 0; i < ADDRESSES; i++) {
            count += heap[i].bytes && heap[i].line == line;
            bytes += heap[i].line == line ? heap[i].bytes : 0;
        }
        g_string_append_printf(text, "%s%u|%llu|%llu", line > 1 ? " " : "", line, count, bytes);
    }
    return g_string_free(text, FALSE);
}

TEST_CASE(the_census_matches_the_model) {
    for (guint32 seed = 1; seed <= 12; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        memset(heap, 0, sizeof heap);
        freed_bytes = 0;
        host.flags ^= VMS_HOST_SHORT_LIVED;
        start("record=live");
        for (int i = 0; i < 30000; i++)
            random_change(random);
        finish();
        g_autofree char *expected = census_of_model();
        assert_rows("select site_line, sum(live.count), sum(live.bytes) from live join censuses c"
                    " on c.id = census where reason = 'exit' group by 1",
                    expected);
        assert_int_equal(number("select sum(bytes) from frees"), freed_bytes);
        assert_rows("select * from losses", "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_census_matches_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
