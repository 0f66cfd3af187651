#include "cli/top/frame.h"

#include "analyze/usage.h"
#include "cli/top/panes.h"
#include "cli/top/screen.h"
#include "cli/views/cells.h"
#include "cli/views/gc.h"
#include "cli/views/state_phrases.h"

enum { HEADER_ROWS = 4, FOOTER_ROWS = 1, PANE_TRIM = 3 /* A gap, a title and the headings. */ };

static const char *const help[] = {
    "a      all: your code, functions, routes and threads",
    "y      your code, with each function's hottest line",
    "f, l   functions, lines",
    "r      routes and other regions",
    "t      threads",
    "m      memory and CPU of each process",
    "o      the command's output",
    "s      sort by the next column",
    "c      CPU time or wall time",
    "h      hide libraries: charge them to the line that called them",
    "p      pause the display; the recording goes on",
    "q      quit; a command gets Ctrl-C, and a pid runs on",
    NULL};

static void draw_usage(const model *profile, const process_usage *usage) {
    g_autofree char *elapsed = text_duration((double)usage->elapsed_ns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Last %s: CPU %.0f%%", elapsed, 100 * usage->cores);
    g_autofree char *resident = text_bytes((double)usage->resident_bytes);
    g_autofree char *change = text_bytes(fabs(usage->resident_change));
    g_autofree char *heap = text_bytes((double)usage->heap_bytes);
    if (usage->resident_bytes != MODEL_UNKNOWN)
        g_string_append_printf(text, ", %s resident", resident);
    if (fabs(usage->resident_change) > 0)
        g_string_append_printf(text, " (%c%s)", usage->resident_change > 0 ? '+' : '-', change);
    if (usage->heap_bytes != MODEL_UNKNOWN)
        g_string_append_printf(text, ", heap %s", heap);
    if (profile->process_count > 1)
        g_string_append_printf(text, ", %u processes", profile->process_count);
    screen_line(STYLE_PLAIN, "%s", text->str);
}

static void draw_collector(const model *profile) {
    bool estimated = false;
    double share = usage_collector_share(profile, &estimated);
    g_autofree char *collections = profile->gc_count ? phrase_collections(profile) : NULL;
    if (isnan(share))
        screen_line(STYLE_PLAIN, "Collector: %s", collections ? collections : "not seen");
    else
        screen_line(STYLE_PLAIN, "Collector: %s%.0f%% of CPU%s%s", estimated ? "~" : "",
                    100 * share, collections ? ", " : "", collections ? collections : "");
}

/* Draws the row of states. If there is a warning about the figures, that takes the row. */
static void draw_states(const model *profile) {
    g_autofree char *states = phrase_states(profile);
    if (profile->loss_count)
        screen_line(STYLE_BAD, "Lost: %" G_GUINT64_FORMAT " %s", profile->losses[0].count,
                    profile->losses[0].what);
    else if (profile->metrics[METRIC_WALL].distorted)
        screen_line(STYLE_BAD, "Distorted: this runtime's call hooks change its times");
    else
        screen_line(STYLE_PLAIN, "States: %s", states ? states : "idle");
}

static void draw_pane(const top_display *display, const pane *shown, text_table *table, int rows) {
    unsigned sorts = 1;
    while (sorts < MOST_SORTS && shown->sorts[sorts])
        sorts++;
    const char *column = shown->sorts[display->sorts % sorts];
    table_sort(table, column);
    screen_line(STYLE_PLAIN, "%s", "");
    if (table_rows(table) > (size_t)rows)
        screen_line(STYLE_GOOD, "[%c] %s, by %s (%d of %zu)", shown->key, shown->title, column,
                    rows, table_rows(table));
    else
        screen_line(STYLE_GOOD, "[%c] %s, by %s", shown->key, shown->title, column);
    if (table_rows(table))
        table_print(table, stdout, (size_t)rows);
    else
        screen_line(STYLE_PLAIN, "None lately.");
}

/* Each pane gets its trim and a row, while there is room, and then they take rows in turn. */
static void draw_panes(const top_display *display, int room) {
    report request = {.profile = display->profile,
                      .out = stdout,
                      .limit = (size_t)MAX(room, 1),
                      .metric = display->by_cpu ? METRIC_CPU : METRIC_WALL};
    text_table *tables[PANE_COUNT] = {0};
    int rows[PANE_COUNT] = {0};
    for (int i = 0; i < PANE_COUNT && room > PANE_TRIM; i++) {
        bool is_alone = display->shown == panes[i].key;
        if (!is_alone && !(display->shown == SHOW_OVERVIEW && panes[i].is_in_overview))
            continue;
        tables[i] = panes[i].table(&request);
        rows[i] = is_alone || table_rows(tables[i]);
        room -= rows[i] * (PANE_TRIM + 1);
    }
    for (int before = -1; room != before;) {
        before = room;
        for (int i = 0; i < PANE_COUNT && room > 0; i++)
            if (rows[i] && table_rows(tables[i]) > (size_t)rows[i]) {
                rows[i]++;
                room--;
            }
    }
    for (int i = 0; i < PANE_COUNT; i++) {
        if (rows[i])
            draw_pane(display, &panes[i], tables[i], rows[i]);
        g_clear_pointer(&tables[i], table_free);
    }
}

static void draw_text(const char *const *lines, int room) {
    for (int row = 0; row < room && lines[row]; row++)
        screen_line(STYLE_PLAIN, "%s", lines[row]);
}

static void draw_output(const top_display *display, int room) {
    g_auto(GStrv) lines = top_recorder_last_lines(display->recorder, (guint)MAX(room, 0));
    draw_text((const char *const *)lines, room);
}

static void draw_body(const top_display *display) {
    const model *profile = display->profile;
    int room = screen_height() - FOOTER_ROWS;
    g_autofree process_usage *usage = profile ? usage_of(profile) : NULL;
    if (display->shown == SHOW_HELP) {
        draw_text(help, room - 1);
    } else if (display->shown == SHOW_OUTPUT) {
        draw_output(display, room - 1);
    } else if (!usage || !usage[profile->process_count].elapsed_ns) {
        screen_line(STYLE_PLAIN, "%s",
                    display->trouble ? display->trouble
                                     : "Waiting for code to run in a supported runtime.");
        draw_output(display, room - 2);
    } else {
        draw_usage(profile, &usage[profile->process_count]);
        draw_collector(profile);
        draw_states(profile);
        draw_panes(display, room - HEADER_ROWS);
    }
}

void frame_draw(const top_display *display) {
    const model *profile = display->profile;
    bool is_known = profile && profile->process_count;
    screen_begin_frame();
    screen_line(STYLE_BOLD, "%s%s time%s | %s%s%s", display->is_paused ? "PAUSED | " : "",
                display->by_cpu ? "CPU" : "Wall",
                display->hides_libraries ? ", libraries hidden" : "",
                is_known ? profile->processes[0].runtime : "", is_known ? " | " : "",
                profile ? profile->command : display->subject);
    draw_body(display);
    screen_footer(
        display->recorder->stop_requests
            ? "Stopping. Press q again to insist."
            : "a all  l lines  m memory  o output  s sort  c CPU  p pause  q quit  ? keys");
    screen_end_frame();
}
