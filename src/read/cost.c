/* Takes the profiler's own cost out of one process's times.
 *
 * Cost is known exactly for each node, but time arrives in ticks, which miss most nodes and land
 * whole on a few. Subtracting by node would keep the few and forgive the rest. So each function has
 * an account, and a debt that one node cannot pay is paid by the others. */
#include "read/process.h"

enum {
    /* A node whose cost alone should draw this many ticks can pay for itself. */
    TICKS_TO_STAND_ALONE = 4,
    CARRY_ROUNDS = 3
};

static const double NOTABLE_SHARE = 0.25, NOTABLE_NS = 100e6;

typedef struct account {
    uint32_t function;
    double cost;
    double raw[CLOCKS];
    struct balance {
        double debt;
        double time;
        double pooled_debt; /* Of the nodes that do not stand alone. */
        double pooled_time;
        double pooled_part_kept;
        double time_before_carry;
        double room;     /* How much debt its calls could move to functions that have time. */
        double received; /* In this round. */
    } now;
} account;

typedef struct ledger {
    draft_tree *tree;
    uint32_t first;
    uint32_t end;
    row_set accounts;
    uint32_t *account_ids; /* For each node from `first`. */
    double tick_ns;
} ledger;

static account *account_of(const ledger *books, uint32_t node) {
    return (account *)books->accounts.data + books->account_ids[node - books->first];
}

static void open_accounts(ledger *books, const draft_profile *draft) {
    for (uint32_t n = books->end; n-- > books->first;) {
        uint32_t function = tree_at(books->tree, n)->function;
        uint32_t *id = &draft_function_at(draft, function)->account;
        if (*id >= books->accounts.count ||
            ((account *)books->accounts.data)[*id].function != function) {
            *id = books->accounts.count;
            rows_put(&books->accounts, &(account){.function = function});
        }
        books->account_ids[n - books->first] = *id;
    }
    for (uint32_t n = books->end; n-- > books->first;) {
        draft_node *node = tree_at(books->tree, n);
        node->cost += node->call_cost / 2;
        if (node->parent != MODEL_NONE)
            tree_at(books->tree, node->parent)->cost += node->call_cost / 2;
        if (node->function == MODEL_FN_PROFILER)
            node->cost = 0;
        account *owner = account_of(books, n);
        owner->cost += node->cost;
        for (int clock = 0; clock < CLOCKS; clock++)
            owner->raw[clock] += (double)node->raw[clock];
    }
}

typedef struct stretch_vote {
    double ratio;
    double weight;
} stretch_vote;

static int by_ratio(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    double left = ((const stretch_vote *)a)->ratio, right = ((const stretch_vote *)b)->ratio;
    return (left > right) - (left < right);
}

/* On a busy machine the profiler's work waits for a CPU like any other, so it takes more wall time
 * than was measured. Functions that also block would overstate that, hence the lower quartile. */
static double wall_time_per_cpu_time(const ledger *books) {
    g_auto(row_set) votes = ROWS(stretch_vote, NULL);
    double weights = 0;
    ROWS_EACH(const account, owner, &books->accounts)
    if (owner->raw[CPU] > 0 && owner->cost >= TICKS_TO_STAND_ALONE * books->tick_ns) {
        rows_put(&votes, &(stretch_vote){owner->raw[WALL] / owner->raw[CPU], owner->cost});
        weights += owner->cost;
    }
    rows_sort(&votes, by_ratio);
    double passed = 0;
    ROWS_EACH(const stretch_vote, vote, &votes) {
        passed += vote->weight;
        if (passed > weights / 4)
            return MAX(1, vote->ratio);
    }
    return 1;
}

static bool stands_alone(const ledger *books, const draft_node *node) {
    return node->cost >= TICKS_TO_STAND_ALONE * books->tick_ns;
}

static void pay(double *debt, double *time) {
    double paid = MIN(*debt, *time);
    *debt -= paid;
    *time -= paid;
}

static void pay_within_functions(ledger *books, int clock, double stretch) {
    ROWS_EACH(account, owner, &books->accounts)
    owner->now = (struct balance){0};
    for (uint32_t n = books->first; n < books->end; n++) {
        const draft_node *node = tree_at(books->tree, n);
        struct balance *now = &account_of(books, n)->now;
        double debt = node->cost * stretch, time = (double)node->raw[clock];
        if (stands_alone(books, node)) {
            pay(&debt, &time);
            now->debt += debt;
            now->time += time;
        } else {
            now->pooled_debt += debt;
            now->pooled_time += time;
        }
    }
    ROWS_EACH(account, owner, &books->accounts) {
        struct balance *now = &owner->now;
        double time = now->pooled_time;
        pay(&now->pooled_debt, &time);
        now->pooled_part_kept = time > 0 ? time / now->pooled_time : 0;
        now->debt += now->pooled_debt;
        now->time_before_carry = now->time += time;
        pay(&now->debt, &now->time);
    }
}

static void add_room(struct balance *from, struct balance *to, double room) {
    if (from->debt > 0 && to->time > 0)
        from->room += room;
}

static void use_room(struct balance *from, struct balance *to, double room) {
    if (from->room > 0 && to->time > 0)
        to->received += room * MIN(1, from->debt / from->room);
}

static void each_call(ledger *books, double stretch,
                      void (*visit)(struct balance *from, struct balance *to, double room)) {
    for (uint32_t n = books->first; n < books->end; n++) {
        const draft_node *node = tree_at(books->tree, n);
        if (node->call_cost <= 0)
            continue;
        struct balance *callee = &account_of(books, n)->now;
        struct balance *caller = &account_of(books, node->parent)->now;
        visit(callee, caller, node->call_cost * stretch / 2);
        visit(caller, callee, node->call_cost * stretch / 2);
    }
}

/* A call's cost falls half on each side only on average. A function that owes more than it has
 * passes the rest across its calls, and no more than those calls cost, so a slow function that is
 * called once never pays for a busy neighbour. Returns whether anything moved. */
static bool carry_across_calls(ledger *books, double stretch) {
    each_call(books, stretch, add_room);
    each_call(books, stretch, use_room);
    bool moved = false;
    ROWS_EACH(account, owner, &books->accounts) {
        struct balance *now = &owner->now;
        moved |= now->received > 0;
        now->debt += now->received - MIN(now->debt, now->room);
        now->room = now->received = 0;
        pay(&now->debt, &now->time);
    }
    return moved;
}

/* Functions that no tick hit still owe, and those that one hit by luck have too much. Evening that
 * out moves a tick per function at most. Any debt beyond it was measured too high, and lapses. */
static void even_out_luck(ledger *books) {
    double debts = 0, stakes = 0;
    ROWS_EACH(const account, owner, &books->accounts)
    if (owner->cost > 0) {
        debts += MIN(owner->now.debt, books->tick_ns);
        stakes += MIN(owner->now.time, books->tick_ns);
    }
    ROWS_EACH(account, owner, &books->accounts)
    if (owner->cost > 0 && stakes > 0)
        owner->now.time -= MIN(owner->now.time, books->tick_ns) * MIN(1, debts / stakes);
}

static void spread_over_nodes(ledger *books, int clock, double stretch) {
    for (uint32_t n = books->first; n < books->end; n++) {
        draft_node *node = tree_at(books->tree, n);
        const struct balance *now = &account_of(books, n)->now;
        double time = (double)node->raw[clock];
        time =
            stands_alone(books, node) ? time - node->cost * stretch : time * now->pooled_part_kept;
        time = now->time > 0 ? time * (now->time / now->time_before_carry) : 0;
        node->time[clock] = MIN(whole_number(time), node->raw[clock]);
    }
}

/* A function that kept the program busy must not vanish from a report without a word. */
static void note_overdrawn_functions(process_reader *reader, const ledger *books) {
    draft_profile *draft = reader->draft;
    double all_ns = 0;
    ROWS_EACH(const account, owner, &books->accounts)
    all_ns += owner->raw[CPU];
    double notable_ns = MAX(all_ns * NOTABLE_SHARE, NOTABLE_NS);
    ROWS_EACH(const account, owner, &books->accounts) {
        if (owner->now.debt <= 0 || owner->raw[CPU] < notable_ns)
            continue;
        g_autofree char *text = g_strdup_printf(
            "The time of %s is too small to tell from the profiler's own cost in it. --raw shows "
            "both together, and --record samples alone avoids that cost.",
            draft_function_at(draft, owner->function)->name);
        rows_put(&draft->notes,
                 &(model_note){.text = draft_intern(draft, text), .process = reader->id});
    }
}

static void give_to_profiler(process_reader *reader, const ledger *books) {
    for (uint32_t n = books->first; n < books->end; n++) {
        const draft_node *node = tree_at(books->tree, n);
        if (node->function == MODEL_FN_PROFILER)
            continue;
        uint64_t taken[CLOCKS] = {node->raw[WALL] - node->time[WALL],
                                  node->raw[CPU] - node->time[CPU]};
        if (!taken[WALL] && !taken[CPU])
            continue;
        uint32_t profiler = child_of(reader, n, MODEL_FN_PROFILER);
        for (int clock = 0; clock < CLOCKS; clock++)
            tree_at(books->tree, profiler)->time[clock] += taken[clock];
    }
}

void take_out_cost(process_reader *reader, uint64_t tick_ns) {
    draft_tree *tree = &reader->draft->tree;
    g_autofree uint32_t *account_ids = g_new(uint32_t, tree->nodes.count - reader->first_node);
    ledger books = {.tree = tree,
                    .first = reader->first_node,
                    .end = tree->nodes.count,
                    .accounts = ROWS(account, NULL),
                    .account_ids = account_ids,
                    .tick_ns = (double)tick_ns};
    open_accounts(&books, reader->draft);
    for (int clock = 0; clock < CLOCKS; clock++) {
        double stretch = clock == WALL ? wall_time_per_cpu_time(&books) : 1;
        pay_within_functions(&books, clock, stretch);
        for (int round = 0; round < CARRY_ROUNDS && carry_across_calls(&books, stretch);)
            round++;
        even_out_luck(&books);
        spread_over_nodes(&books, clock, stretch);
    }
    note_overdrawn_functions(reader, &books);
    give_to_profiler(reader, &books);
    rows_clear(&books.accounts);
}
