/* Sends random events, many of them ill-formed, to the recorder and to a plain model of a stack. */
#include <string.h>

#include "session.h"

enum { MODEL_DEPTH = 4096, STACKS = 3, TOKENS = 6 };

typedef enum frame_kind { CALL, SPAN, FLOOR } frame_kind;

typedef struct frame {
    frame_kind kind;
    char name;
    uintptr_t token;
} frame;

typedef struct frames {
    frame at[MODEL_DEPTH];
    int count;
} frames;

static frames running, saved[STACKS];
static vms_stack *stacks[STACKS];
static GTree *counts;
static int unmatched;
static bool paused;

static void push(frame pushed, bool counted) {
    running.at[running.count++] = pushed;
    if (!counted || paused)
        return;
    GString *path = g_string_new(NULL);
    for (int i = 0; i < running.count; i++)
        if (running.at[i].kind != FLOOR)
            g_string_append_printf(path, "%s%c", path->len ? "/" : "", running.at[i].name);
    int count = GPOINTER_TO_INT(g_tree_lookup(counts, path->str));
    g_tree_insert(counts, g_string_free(path, FALSE), GINT_TO_POINTER(count + 1));
}

/* The index of the running coroutine's first frame. */
static int base(void) {
    int at = running.count;
    while (at && running.at[at - 1].kind != FLOOR)
        at--;
    return at;
}

/* The innermost call with that token, or with any if it is negative; or -1. */
static int find_call(int token) {
    for (int at = running.count - 1; at >= base(); at--)
        if (running.at[at].kind == CALL && (token < 0 || running.at[at].token == (uintptr_t)token))
            return at;
    return -1;
}

static void cut_at(int at) {
    if (at < 0)
        unmatched += !paused;
    else
        running.count = at;
}

static void save(frames *into, int from) {
    into->count = running.count - from;
    memcpy(into->at, running.at + from, sizeof(frame) * (size_t)into->count);
}

static void restore(const frames *from) {
    for (int i = 0; i < from->count; i++)
        push(from->at[i], false);
}

static void unwind(int token) {
    int found = find_call(token);
    int keep = found < 0 ? base() : found + 1;
    while (keep < running.count && running.at[keep].kind == SPAN)
        keep++;
    unmatched += found < 0 && keep < running.count && !paused;
    running.count = keep;
    assert_int_equal(vms_unwind_to(thread, (uintptr_t)token), found >= 0);
}

static void end_span(char name, vms_fn span) {
    int at = running.count - 1;
    while (at >= 0 && (running.at[at].kind != SPAN || running.at[at].name != name))
        at--;
    if (at >= 0)
        memmove(running.at + at, running.at + at + 1,
                sizeof(frame) * (size_t)(--running.count - at));
    assert_int_equal(vms_span_end(thread, span), at >= 0);
}

static void coroutine_event(int choice, int which) {
    int other = (which + 1) % STACKS;
    if (choice < 2) {
        push((frame){FLOOR, 0, 0}, false);
        restore(&saved[which]);
        vms_stack_resume(thread, stacks[which]);
    } else if (choice < 5) {
        save(&saved[which], base());
        unmatched += !base() && !paused;
        running.count = MAX(base() - 1, 0);
        vms_stack_suspend(thread, stacks[which]);
    } else if (choice == 5) {
        save(&saved[which], 0);
        vms_stack_capture(thread, stacks[which]);
    } else {
        save(&saved[which], 0);
        running.count = 0;
        restore(&saved[other]);
        vms_stack_switch(thread, stacks[which], stacks[other]);
    }
}

static void random_event(GRand *random) {
    char name[] = {(char)g_rand_int_range(random, 'a', 'h'), 0};
    char span_name[] = {(char)g_rand_int_range(random, 'P', 'S'), 0};
    vms_fn span = span_name[0] == 'P' ? phase(span_name) : region(span_name);
    int token = g_rand_int_range(random, 0, TOKENS);
    vms_tier tier = (vms_tier)g_rand_int_range(random, 0, 4);
    frame entered = {CALL, name[0], (uintptr_t)token};
    int choice = g_rand_int_range(random, 0, 40);
    if (running.count > 60) {
        running.count = 0;
        vms_stack_switch(thread, NULL, NULL);
    } else if (choice < 13) {
        push(entered, true);
        vms_enter(thread, script(name), tier, entered.token);
    } else if (choice < 21) {
        cut_at(find_call(token));
        vms_exit(thread, entered.token);
    } else if (choice < 23) {
        unwind(token);
    } else if (choice < 26) {
        cut_at(find_call(-1));
        push(entered, true);
        vms_tail_call(thread, script(name), tier, entered.token);
    } else if (choice < 27) {
        push(entered, false);
        vms_reenter(thread, script(name), tier, entered.token);
    } else if (choice < 29) {
        push((frame){SPAN, span_name[0], 0}, true);
        vms_span_begin(thread, span);
    } else if (choice < 31) {
        end_span(span_name[0], span);
    } else if (choice < 38) {
        coroutine_event(choice - 31, token % STACKS);
    } else if (choice < 39) {
        vms_jit(thread,
                &(vms_jit_event){.size = sizeof(vms_jit_event), .kind = token % 3, .tier = tier});
    } else if (paused || token == 0) {
        assert_int_equal(paused ? vms_resume(recording) : vms_pause(recording), VMS_OK);
        paused = !paused;
    } else {
        vms_flush(recording);
    }
}

static gboolean append_count(gpointer path, gpointer count, gpointer text) {
    g_string_append_printf(text, "%s%s|%d", ((GString *)text)->len ? " " : "", (char *)path,
                           GPOINTER_TO_INT(count));
    return FALSE;
}

static gint compare_paths(gconstpointer a, gconstpointer b, gpointer unused) {
    (void)unused;
    return strcmp(a, b);
}

TEST_CASE(random_events_give_the_tree_of_the_model) {
    static const char *const modes[] = {"", "clock=exact", "record=trace,jit"};
    for (guint32 seed = 1; seed <= 45; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        counts = g_tree_new_full(compare_paths, NULL, g_free, NULL);
        running.count = unmatched = paused = 0;
        for (int i = 0; i < STACKS; i++) {
            saved[i].count = 0;
            stacks[i] = vms_stack_new();
        }
        start(modes[seed % G_N_ELEMENTS(modes)]);
        for (int i = 0; i < 1500; i++)
            random_event(random);
        finish();

        g_autoptr(GString) expected = g_string_new(NULL);
        g_tree_foreach(counts, append_count, expected);
        assert_string_equal(paths(), expected->str);
        assert_int_equal(lost("*"), unmatched);
        g_tree_unref(counts);
        for (int i = 0; i < STACKS; i++)
            vms_stack_free(stacks[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(random_events_give_the_tree_of_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
