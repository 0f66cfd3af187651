#include "cli/table.h"

#include <string.h>

#include "cli/table_cells.h"

static void clear_row(void *row) { g_slist_free_full(((table_row *)row)->remarks, g_free); }

text_table *table_new(void) {
    text_table *table = g_new0(text_table, 1);
    table->headings = g_array_new(FALSE, FALSE, sizeof(table_heading));
    table->cells = g_array_new(FALSE, FALSE, sizeof(table_cell));
    table->rows = g_array_new(FALSE, FALSE, sizeof(table_row));
    g_array_set_clear_func(table->rows, clear_row);
    table->texts = g_string_chunk_new(1 << 16);
    return table;
}

void table_free(text_table *table) {
    g_array_unref(table->headings);
    g_array_unref(table->cells);
    g_array_unref(table->rows);
    g_string_chunk_free(table->texts);
    g_free(table);
}

void table_column(text_table *table, const char *name, column_format format, unsigned flags) {
    table_heading heading = {g_string_chunk_insert(table->texts, name), format, flags};
    g_array_append_val(table->headings, heading);
}

static void add_cell(text_table *table, table_cell cell) {
    if (table->cells->len % table->headings->len == 0 && !table->next_is_part) {
        table_row row = {.first_cell = table->cells->len};
        g_array_append_val(table->rows, row);
    }
    table->next_is_part = false;
    g_array_append_val(table->cells, cell);
}

void table_begin_part(text_table *table) {
    g_array_index(table->rows, table_row, table->rows->len - 1).parts++;
    table->next_is_part = true;
}

void table_number(text_table *table, double value) {
    add_cell(table, (table_cell){.number = value});
}

void table_text(text_table *table, const char *text) {
    const char *copy = text && *text ? g_string_chunk_insert(table->texts, text) : "";
    add_cell(table, (table_cell){.text = copy, .is_text = true});
}

void table_textf(text_table *table, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    table_text(table, text);
}

void table_blank(text_table *table) { table_text(table, ""); }

static table_cell *last_cell(text_table *table) {
    return &g_array_index(table->cells, table_cell, table->cells->len - 1);
}

void table_estimated(text_table *table, bool estimated) { last_cell(table)->estimated = estimated; }

void table_style(text_table *table, terminal_style style) { last_cell(table)->style = style; }

void table_remark(text_table *table, const char *format, ...) {
    table_row *row = &g_array_index(table->rows, table_row, table->rows->len - 1);
    va_list values;
    va_start(values, format);
    row->remarks = g_slist_append(row->remarks, g_strdup_vprintf(format, values));
    va_end(values);
}

size_t table_rows(const text_table *table) { return table->rows->len; }

typedef struct sort_key {
    const text_table *table;
    size_t column;
} sort_key;

static double rank_of(const table_cell *cell) {
    return cell->is_text || isnan(cell->number) ? -INFINITY : cell->number;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const sort_key *key = context;
    const table_cell *a = table_cell_at(key->table, left, key->column);
    const table_cell *b = table_cell_at(key->table, right, key->column);
    if (a->is_text && b->is_text)
        return strcmp(a->text, b->text);
    int order = (rank_of(a) < rank_of(b)) - (rank_of(a) > rank_of(b));
    bool is_id =
        g_array_index(key->table->headings, table_heading, key->column).format == COLUMN_ID;
    return is_id ? -order : order;
}

bool table_sort(text_table *table, const char *column) {
    for (size_t i = 0; i < table->headings->len; i++) {
        if (g_ascii_strcasecmp(g_array_index(table->headings, table_heading, i).name, column) ==
            0) {
            g_array_sort_with_data(table->rows, compare_rows, &(sort_key){table, i});
            return true;
        }
    }
    return false;
}

char *table_column_names(const text_table *table) {
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < table->headings->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               g_array_index(table->headings, table_heading, i).name);
    return g_string_free(names, FALSE);
}
