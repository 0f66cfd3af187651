/* Takes the profiler's own cost out of one process's times.
 *
 * The cost is known exactly for each node. But time is measured in ticks, which miss most nodes and
 * land whole on a few. Subtracting node by node would leave the missed nodes' cost in place. So
 * each function has an account. Cost that one of its nodes has no time to cover is a debt, which
 * the function's other nodes pay.
 *
 * A large tree does not fit in the cache, so it is walked once to open the accounts and once to
 * hand back the time that is left, and in between only while some function is in debt. */
#include "read/process.h"

enum {
    /* A node whose cost alone amounts to this many ticks is corrected by itself. It "stands
     * alone". */
    TICKS_TO_STAND_ALONE = 4,
    CARRY_ROUNDS = 3
};

static const double NOTABLE_SHARE = 0.25, NOTABLE_NS = 100e6;

/* A hook's cost varies by 10% to 15% with the code around it, which swamps a smaller remainder. */
static const double LEAST_TRUSTED_PART = 0.2;

typedef struct account {
    uint32_t function;
    double cost;
    double raw[CLOCKS];
    struct balance {
        double debt;
        double time;
        double time_before_carry;
        double room; /* How much of its debt could move to callers and callees that have time. */
        double received; /* The debt that moved to it in this round. */
    } now;
} account;

/* The sums of a function's nodes that do not stand alone. Nearly every node reads a pool, so the
 * struct is kept small. */
typedef struct pool {
    uint32_t function;
    double cost;
    double raw[CLOCKS];
} pool;

/* What is left of each nanosecond of a pool's raw time. */
typedef struct pool_result {
    double part_kept[CLOCKS];
} pool_result;

typedef struct ledger {
    draft_tree *tree;
    uint32_t first;
    uint32_t end;
    uint32_t *account_ids; /* For each node from `first`. They index pools and results too. */
    row_set accounts;
    row_set pools;
    pool_result *results;
    row_set lone_nodes; /* The nodes that stand alone, as uint32_t. */
    double tick_ns;
} ledger;

static uint32_t account_id(const ledger *books, uint32_t node) {
    return books->account_ids[node - books->first];
}

static account *account_of(const ledger *books, uint32_t node) {
    return (account *)books->accounts.data + account_id(books, node);
}

static bool stands_alone(const ledger *books, const draft_node *node) {
    return node->cost >= TICKS_TO_STAND_ALONE * books->tick_ns;
}

static uint32_t open_pool(ledger *books, const draft_profile *draft, uint32_t function) {
    uint32_t *id = &draft_function_at(draft, function)->account;
    if (*id >= books->pools.count || ((pool *)books->pools.data)[*id].function != function) {
        *id = books->pools.count;
        rows_put(&books->pools, &(pool){.function = function});
    }
    return *id;
}

/* Goes from the last node to the first, so that a node has its children's share of the cost before
 * it is counted. */
static void fill_pools(ledger *books, const draft_profile *draft) {
    for (uint32_t n = books->end; n-- > books->first;) {
        draft_prefetch_function(draft, n - ROWS_AHEAD);
        draft_node *node = tree_at(books->tree, n);
        node->cost += node->call_cost / 2;
        if (node->parent != MODEL_NONE)
            tree_at(books->tree, node->parent)->cost += node->call_cost / 2;
        if (node->function == MODEL_FN_PROFILER)
            node->cost = 0;
        uint32_t id = open_pool(books, draft, node->function);
        books->account_ids[n - books->first] = id;
        /* (profiler) gains time while the pools' nodes are corrected, so its own time must be set
         * before theirs. */
        if (stands_alone(books, node) || node->function == MODEL_FN_PROFILER) {
            rows_put(&books->lone_nodes, &n);
            continue;
        }
        pool *shared = (pool *)books->pools.data + id;
        shared->cost += node->cost;
        for (int clock = 0; clock < CLOCKS; clock++)
            shared->raw[clock] += (double)node->raw[clock];
    }
}

static void open_accounts(ledger *books) {
    ROWS_EACH(const pool, shared, &books->pools)
    rows_put(&books->accounts, &(account){.function = shared->function,
                                          .cost = shared->cost,
                                          .raw = {shared->raw[WALL], shared->raw[CPU]}});
    ROWS_EACH(const uint32_t, n, &books->lone_nodes) {
        const draft_node *node = tree_at(books->tree, *n);
        account *owner = account_of(books, *n);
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

static void pay(double *debt, double *time) {
    double paid = MIN(*debt, *time);
    *debt -= paid;
    *time -= paid;
}

static void pay_within_functions(ledger *books, int clock, double stretch) {
    account *accounts = books->accounts.data;
    for (uint32_t id = 0; id < books->accounts.count; id++) {
        const pool *shared = rows_at(&books->pools, id);
        struct balance *now = &accounts[id].now;
        *now = (struct balance){.debt = shared->cost * stretch, .time = shared->raw[clock]};
        pay(&now->debt, &now->time);
        books->results[id].part_kept[clock] = now->time > 0 ? now->time / shared->raw[clock] : 0;
    }
    ROWS_EACH(const uint32_t, n, &books->lone_nodes) {
        const draft_node *node = tree_at(books->tree, *n);
        struct balance *now = &account_of(books, *n)->now;
        double debt = node->cost * stretch, time = (double)node->raw[clock];
        pay(&debt, &time);
        now->debt += debt;
        now->time += time;
    }
    ROWS_EACH(account, owner, &books->accounts) {
        owner->now.time_before_carry = owner->now.time;
        pay(&owner->now.debt, &owner->now.time);
    }
}

/* A way for debt to leave a function: one node's calls, to or from a function that has time. */
typedef struct debt_path {
    uint32_t from; /* The ids of two accounts. */
    uint32_t to;
    double room;
} debt_path;

/* No account both owes and has time. */
enum { OWES = 1, HAS_TIME = 2 };

static void find_debt_paths(const ledger *books, double stretch, row_set *paths) {
    g_autofree uint8_t *states = g_new(uint8_t, books->accounts.count + 1);
    unsigned seen = 0;
    for (uint32_t id = 0; id < books->accounts.count; id++) {
        const struct balance *now = &((account *)books->accounts.data)[id].now;
        seen |= states[id] = now->debt > 0 ? OWES : now->time > 0 ? HAS_TIME : 0;
    }
    for (uint32_t n = books->first; seen == (OWES | HAS_TIME) && n < books->end; n++) {
        const draft_node *node = tree_at(books->tree, n);
        if (node->call_cost <= 0 || node->parent == MODEL_NONE)
            continue;
        uint32_t callee = account_id(books, n), caller = account_id(books, node->parent);
        double room = node->call_cost * stretch / 2;
        if ((states[callee] | states[caller]) == (OWES | HAS_TIME))
            rows_put(paths, states[callee] == OWES ? &(debt_path){callee, caller, room}
                                                   : &(debt_path){caller, callee, room});
    }
}

/* A call's cost falls half on each side only on average. A function that owes more than it has
 * passes the rest across its calls, and no more than those calls cost, so a slow function that is
 * called once never pays for a busy neighbour. Returns whether anything moved. */
static bool carry_across_calls(ledger *books, double stretch) {
    g_auto(row_set) paths = ROWS(debt_path, NULL);
    find_debt_paths(books, stretch, &paths);
    account *accounts = books->accounts.data;
    ROWS_EACH(const debt_path, path, &paths)
    accounts[path->from].now.room += path->room;
    ROWS_EACH(const debt_path, path, &paths) {
        const struct balance *from = &accounts[path->from].now;
        accounts[path->to].now.received += path->room * MIN(1, from->debt / from->room);
    }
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

/* Functions that no tick hit are still in debt, and those that a tick hit by luck have too much
 * time. Evening that out moves at most one tick for each function. Any debt beyond that comes from
 * a cost that was measured too high, and is dropped. */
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

static double part_left_by_carry(const account *owner) {
    return owner->now.time > 0 ? owner->now.time / owner->now.time_before_carry : 0;
}

static void set_time(draft_node *node, int clock, double time) {
    /* Nothing is taken from (profiler). Its time does not pass through a double, which would round
     * a huge figure from a damaged file. */
    node->time[clock] = node->function == MODEL_FN_PROFILER
                            ? node->raw[clock]
                            : MIN(whole_number(time), node->raw[clock]);
}

/* Gives the lone nodes their time, and the pools their result. */
static void close_accounts(ledger *books, int clock, double stretch) {
    for (uint32_t id = 0; id < books->accounts.count; id++)
        books->results[id].part_kept[clock] *= part_left_by_carry(rows_at(&books->accounts, id));
    ROWS_EACH(const uint32_t, n, &books->lone_nodes) {
        draft_node *node = tree_at(books->tree, *n);
        double time = (double)node->raw[clock] - node->cost * stretch;
        set_time(node, clock, time * part_left_by_carry(account_of(books, *n)));
    }
}

/* Adds a note about each function that kept the program busy, and that the correction has left with
 * almost no time. */
static void note_swamped_functions(process_reader *reader, const ledger *books) {
    draft_profile *draft = reader->draft;
    double all_ns = 0;
    ROWS_EACH(const account, owner, &books->accounts)
    all_ns += owner->raw[CPU];
    double notable_ns = MAX(all_ns * NOTABLE_SHARE, NOTABLE_NS);
    ROWS_EACH(const account, owner, &books->accounts) {
        if (owner->now.time >= owner->cost * LEAST_TRUSTED_PART || owner->raw[CPU] < notable_ns)
            continue;
        g_autofree char *text = g_strdup_printf(
            "The time of %s is too small to tell from the profiler's own cost in it. --raw shows "
            "both together, and --record samples alone avoids that cost.",
            draft_function_at(draft, owner->function)->name);
        rows_put(&draft->notes,
                 &(model_note){.text = draft_intern(draft, text), .process = reader->id});
    }
}

static void give_to_profiler(process_reader *reader, uint32_t node, uint64_t *taken) {
    if (!taken[WALL] && !taken[CPU])
        return;
    uint32_t profiler = child_of(reader, node, MODEL_FN_PROFILER);
    for (int clock = 0; clock < CLOCKS; clock++) {
        tree_at(&reader->draft->tree, profiler)->time[clock] += taken[clock];
        taken[clock] = 0;
    }
}

static void spread_over_nodes(process_reader *reader, const ledger *books) {
    uint64_t taken[CLOCKS] = {0};
    for (uint32_t n = books->first; n < books->end; n++) {
        draft_node *node = tree_at(books->tree, n);
        const double *part_kept = books->results[account_id(books, n)].part_kept;
        for (int clock = 0; clock < CLOCKS && node->function != MODEL_FN_PROFILER; clock++) {
            if (!stands_alone(books, node))
                set_time(node, clock, (double)node->raw[clock] * part_kept[clock]);
            taken[clock] += node->raw[clock] - node->time[clock];
        }
        if (n + 1 == books->end || tree_at(books->tree, n + 1)->thread != node->thread)
            give_to_profiler(reader, n, taken);
    }
}

void take_out_cost(process_reader *reader, uint64_t tick_ns) {
    draft_tree *tree = &reader->draft->tree;
    g_autofree uint32_t *account_ids = g_new(uint32_t, tree->nodes.count - reader->first_node);
    ledger books = {.tree = tree,
                    .first = reader->first_node,
                    .end = tree->nodes.count,
                    .account_ids = account_ids,
                    .accounts = ROWS(account, NULL),
                    .pools = ROWS(pool, NULL),
                    .lone_nodes = ROWS(uint32_t, NULL),
                    .tick_ns = (double)tick_ns};
    fill_pools(&books, reader->draft);
    open_accounts(&books);
    g_autofree pool_result *results = books.results = g_new(pool_result, books.pools.count);
    for (int clock = 0; clock < CLOCKS; clock++) {
        double stretch = clock == WALL ? wall_time_per_cpu_time(&books) : 1;
        pay_within_functions(&books, clock, stretch);
        for (int round = 0; round < CARRY_ROUNDS && carry_across_calls(&books, stretch);)
            round++;
        even_out_luck(&books);
        close_accounts(&books, clock, stretch);
    }
    note_swamped_functions(reader, &books);
    spread_over_nodes(reader, &books);
    rows_clear(&books.accounts);
    rows_clear(&books.pools);
    rows_clear(&books.lone_nodes);
}
