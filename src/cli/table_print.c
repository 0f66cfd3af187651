#include <string.h>

#include "cli/progress.h"
#include "cli/table.h"
#include "cli/table_cells.h"
#include "cli/text.h"

enum {
    GAP = 2,
    WIDEST_ELLIPSIS = 2,
    COMFORTABLE_TEXT = 20, /* Optional columns go before text is cut to less than this. */
    COMFORTABLE_WIDE_TEXT = 50,
    NARROWEST_TEXT = 6,
    WIDEST_PADDING = 72 /* With no limit on width, one huge name must not widen every row. */
};

typedef struct column_layout {
    table_heading heading;
    int width;     /* 0 leaves the column out. */
    int essential; /* The width of a path with no folders. */
    bool under_row;
} column_layout;

static bool holds_text(const column_layout *column) {
    return column->heading.format <= COLUMN_PATH;
}

static char *format_number(column_format format, double value) {
    switch (format) {
    case COLUMN_ID:
        return g_strdup_printf("%.0f", value);
    case COLUMN_TIME:
        return text_duration(value);
    case COLUMN_BYTES:
        return text_bytes(value);
    case COLUMN_SHARE:
        return g_strdup_printf("%.1f%%", value * 100);
    default:
        return text_count(value);
    }
}

static char *format_cell(const table_heading *heading, const table_cell *cell) {
    if (cell->is_text)
        return text_line(cell->text);
    if (isnan(cell->number))
        return g_strdup("n/a");
    g_autofree char *number = format_number(heading->format, cell->number);
    bool plus = (heading->flags & COLUMN_SIGNED) && cell->number > 0;
    return g_strconcat(cell->estimated ? "~" : "", plus ? "+" : "", number, NULL);
}

/* The first `count` rows, each followed by its parts, as a new array of table_row. */
static GArray *list_rows(const text_table *table, size_t count) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(table_row));
    for (size_t i = 0; i < count; i++) {
        table_row row = g_array_index(table->rows, table_row, i);
        g_array_append_val(rows, row);
        for (size_t part = 1; part <= row.parts; part++)
            g_array_append_vals(
                rows, &(table_row){.first_cell = row.first_cell + part * table->headings->len}, 1);
    }
    return rows;
}

static column_layout measure(const text_table *table, size_t index, const GArray *rows) {
    column_layout column = {.heading = g_array_index(table->headings, table_heading, index)};
    bool known = !(column.heading.flags & COLUMN_IF_KNOWN);
    column.width = column.essential = MAX(text_width(column.heading.name), 1);
    for (size_t i = 0; i < rows->len; i++) {
        const table_cell *cell = table_cell_at(table, &g_array_index(rows, table_row, i), index);
        g_autofree char *text = format_cell(&column.heading, cell);
        int width = text_width(text);
        column.width = MAX(column.width, width);
        const char *slash = column.heading.format == COLUMN_PATH ? strrchr(text, '/') : NULL;
        int essential = slash ? MIN(width, text_width(slash) + WIDEST_ELLIPSIS) : width;
        column.essential = MAX(column.essential, essential);
        known |= cell->is_text ? width > 0 : !isnan(cell->number);
    }
    column.width *= known;
    return column;
}

static int total_width(const column_layout *columns, size_t count, int text_limit) {
    int total = -GAP;
    for (const column_layout *column = columns; column < columns + count; column++)
        if (column->width)
            total += GAP + (holds_text(column) ? MIN(column->width, text_limit) : column->width);
    return total;
}

static void drop_optional_columns(column_layout *columns, size_t count, int room) {
    int comfortable = COMFORTABLE_TEXT;
    for (size_t i = 0; i < count; i++)
        if (columns[i].heading.flags & COLUMN_WIDE)
            comfortable = COMFORTABLE_WIDE_TEXT;
    for (size_t i = count; i-- > 0 && total_width(columns, count, comfortable) > room;)
        if (columns[i].heading.flags & COLUMN_OPTIONAL)
            columns[i].width = 0;
}

/* Gives up optional columns, then the folders of paths, then the ends of the widest texts. */
static void fit(column_layout *columns, size_t count, int room) {
    int text_limit = room ? room : WIDEST_PADDING;
    if (room) {
        for (size_t i = 0; i < count; i++) {
            columns[i].under_row = (columns[i].heading.flags & COLUMN_PROSE) &&
                                   total_width(columns, count, G_MAXINT) > room;
            columns[i].width *= !columns[i].under_row;
        }
        drop_optional_columns(columns, count, room);
        for (size_t i = 0; i < count; i++) {
            int excess = total_width(columns, count, G_MAXINT) - room;
            if (excess > 0 && columns[i].width)
                columns[i].width = MAX(columns[i].width - excess, columns[i].essential);
        }
        while (text_limit > NARROWEST_TEXT && total_width(columns, count, text_limit) > room)
            text_limit--;
    }
    for (size_t i = 0; i < count; i++)
        if (holds_text(&columns[i]))
            columns[i].width = MIN(columns[i].width, text_limit);
}

static void print_remark(FILE *out, const char *text) {
    terminal_paragraph(out, STYLE_PLAIN, "      - ", "%s", text);
}

/* Prints the headings when `row` is NULL. Padding is held back, so that no line ends in spaces. */
static void print_row(const text_table *table, const column_layout *columns, const table_row *row,
                      FILE *out, bool cut) {
    int owed = 0;
    for (size_t i = 0; i < table->headings->len; i++) {
        const column_layout *column = &columns[i];
        if (!column->width)
            continue;
        const table_cell *cell = row ? table_cell_at(table, row, i) : NULL;
        g_autofree char *whole =
            cell ? format_cell(&column->heading, cell) : g_strdup(column->heading.name);
        g_autofree char *text = text_shorten(whole, cut ? column->width : G_MAXINT,
                                             cell && column->heading.format == COLUMN_PATH);
        int padding = column->width - text_width(text);
        padding = MAX(padding, 0);
        owed += holds_text(column) ? 0 : padding;
        if (*text) {
            fprintf(out, "%*s", owed, "");
            terminal_write(out, cell ? cell->style : STYLE_BOLD, text);
            owed = 0;
        }
        owed += GAP + (holds_text(column) ? padding : 0);
    }
    fputc('\n', out);
    for (size_t i = 0; row && i < table->headings->len; i++)
        if (columns[i].under_row && *table_cell_at(table, row, i)->text)
            print_remark(out, table_cell_at(table, row, i)->text);
    for (const GSList *remark = row ? row->remarks : NULL; remark; remark = remark->next)
        print_remark(out, remark->data);
}

size_t table_print(const text_table *table, FILE *out, size_t limit) {
    size_t shown = limit ? MIN(limit, table->rows->len) : table->rows->len;
    g_autoptr(GArray) rows = list_rows(table, shown);
    size_t count = table->headings->len;
    g_autofree column_layout *columns = g_new(column_layout, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = measure(table, i, rows);
    int room = terminal_width(out);
    fit(columns, count, room);

    progress_end();
    print_row(table, columns, NULL, out, room > 0);
    for (size_t i = 0; i < rows->len; i++)
        print_row(table, columns, &g_array_index(rows, table_row, i), out, room > 0);
    return table->rows->len - shown;
}
