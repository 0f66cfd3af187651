/* The steps that turn a draft into a model, in the order in which they run. */
#ifndef VMSCOPE_READ_BUILD_H
#define VMSCOPE_READ_BUILD_H

#include "read/draft.h"

/* Where a node of the draft went when the filters were applied. */
typedef struct node_fate {
    uint32_t node;   /* The node that gets its figures, or MODEL_NONE. */
    uint32_t script; /* The function of its innermost script frame that is shown, or MODEL_NONE. */
    bool hidden;     /* A filter dropped its frame, so `node` is that of a caller. */
    /* A filter dropped a script frame inside `script`, so the lines of this node's records are not
     * lines of `script`. */
    bool script_hidden;
    bool in_startup;
} node_fate;

typedef struct selection {
    node_fate *fates;
    uint32_t *threads;       /* For each thread of the draft, its id in the model, or MODEL_NONE. */
    uint32_t *detail_frames; /* For each detail of the draft, its frame, or MODEL_NONE. */
    bool narrowed;           /* Only some threads or subtrees are kept. */
    bool hide_library;
} selection;

void selection_clear(selection *chosen);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(selection, selection_clear)

/* Applies all of `filter` but its process. Replaces the draft's tree with what is kept, and gives
 * the model its threads and censuses. Details keep their old nodes, which index `fates`. */
bool draft_select(draft_profile *draft, const model_filter *filter, selection *chosen,
                  GError **error);

/* Gives the model its nodes with their calls and times, and makes the fates refer to them. */
void build_tree(draft_profile *draft, selection *chosen, uint32_t fate_count);

/* Gives the model its frames and samples, and finds each detail's frame. */
void build_frames(draft_profile *draft, selection *chosen);

/* Gives the model its records and functions, and the self values that come from records. */
void build_records(draft_profile *draft, const selection *chosen);
/* `records` has, for each detail of the draft, the record of the model that it went into. */
void build_increments(draft_profile *draft, const selection *chosen, const uint32_t *records);
void build_instances(draft_profile *draft, const selection *chosen);
void build_sites(draft_profile *draft, const selection *chosen);

/* Adds the frames' times to the lines that details gave, and hands them over. */
void build_lines(draft_profile *draft);
void build_states(draft_profile *draft, const selection *chosen);

/* Adds all that follows from the self values: totals, sums and phases. */
void build_totals(model *profile);

/* Gives the model its tiers. Call it after build_totals. It takes the details out of the draft. */
void build_tiers(draft_profile *draft, const selection *chosen);

#endif
