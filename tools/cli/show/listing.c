#include "tools/cli/show/listing.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/cli/show/csv.h"
#include "tools/cli/show/telling_labels.h"

#define LABEL_PREFIX "labels."

enum {
    NARROW = 120
};

static const char *const form_names[] = {"table", "wide", "name", "csv", "spreadsheet", NULL};

const struct option_spec listing_options[] = {
    {"output", OPTION_INTO(CHOICE, struct listing_settings, form), .letter = 'o',
     .choices = form_names,
     .help = "wide has more columns and cuts nothing; name prints each name once; spreadsheet is "
             "CSV in which values such as 007 stay text"},
    {"columns", OPTION_INTO(COMMAS, struct listing_settings, columns), .value = "COLUMN,...",
     .help = "only these columns; `--columns help` lists them"},
    {"sort", OPTION_INTO(COMMAS, struct listing_settings, sort), .value = "COLUMN,...",
     .help = "sort by these columns, with gpu2 before gpu10; -COLUMN puts the greatest first"},
    {0},
};

/* A column that is printed or sorted by. */
struct pick {
    const struct listing_column *column; /* NULL for a label */
    char *name;                          /* as it was asked for */
    const char *key;                     /* for the cell, or of the label */
    char *title;
    bool descending;
    bool doubtful; /* it was taken for a label, which no row has had so far */
};

/* What is kept of a cell. */
struct entry {
    char *text; /* NULL if it is empty */
    struct labels *labels;
    double number;
    enum tone tone;
    enum cell_kind kind;
};

struct row {
    size_t place;
    char *json;
    struct entry entries[]; /* one for each pick */
};

struct listing {
    const struct listing_kind *kind;
    struct output *output;
    enum listing_form form;
    bool json;
    struct pick *picks; /* those that are shown, and then those to sort by */
    size_t pick_count, shown;
    struct column *layout;
    struct table *table;
    json_t *names; /* for -o name: where each name's row is, or was */
    struct row **rows;
    size_t row_count, added;
    bool begun; /* CSV has its heading, or JSON its bracket */
    /* These two are renewed for each run of rows. */
    millis now;
    struct screen screen;
};

/* ---- Choosing columns ---- */

static bool takes_key(const struct listing_column *column)
{
    return column->name[strlen(column->name) - 1] == '.';
}

static struct text_list column_names(const struct listing_kind *kind)
{
    struct text_list names = {0};
    for (const struct listing_column *column = kind->columns; column->name; column++) {
        if (!takes_key(column))
            text_list_add(&names, column->name);
    }
    return names;
}

static char *all_columns(const struct listing_kind *kind)
{
    struct buf all = {0};
    for (const struct listing_column *column = kind->columns; column->name; column++)
        buf_printf(&all, "%s%s%s", all.size ? ", " : "", column->name,
                   takes_key(column) ? "NAME" : "");
    buf_puts(&all, kind->labels ? ", and the key of any label" : "");
    return all.data;
}

static bool resolve(const struct listing_kind *kind, struct pick *pick, struct error *error)
{
    for (const struct listing_column *column = kind->columns; column->name; column++) {
        size_t size = strlen(column->name);
        if (strncasecmp(column->name, pick->name, size) == 0 &&
            takes_key(column) == (pick->name[size] != '\0')) {
            pick->column = column;
            pick->key = column->key ? column->key : pick->name + size;
            return true;
        }
    }
    if (text_equal(pick->name, kind->first)) {
        pick->column = kind->columns;
        return true;
    }
    pick->doubtful = !text_begins(pick->name, LABEL_PREFIX);
    pick->key = pick->name + (pick->doubtful ? 0 : strlen(LABEL_PREFIX));
    if (kind->labels && label_key_check(pick->key, NULL))
        return true;
    AUTO_FREE char *all = all_columns(kind);
    return FAIL(error, ERROR_INVALID, "%s is no column; there are %s", text_quote(pick->name).text,
                all);
}

static bool pick_one(struct listing *listing, const char *name, bool to_sort, struct error *error)
{
    struct pick pick = {.descending = to_sort && name[0] == '-'};
    pick.name = xstrdup(name + pick.descending);
    bool known = resolve(listing->kind, &pick, error);
    APPEND(listing->picks, listing->pick_count, pick);
    return known;
}

/* NULL stands for all the columns. */
static bool pick_list(struct listing *listing, const char *list, bool to_sort, struct error *error)
{
    AUTO_TEXTS struct text_list names = list ? (struct text_list){0} : column_names(listing->kind);
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;)
        text_list_add(&names, strsep(&rest, ","));
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *name = text_trim(names.items[i], strlen(names.items[i]));
        if (!pick_one(listing, name, to_sort, error))
            return FAIL_AT(error, to_sort ? "--sort" : "--columns");
    }
    return true;
}

static const char *default_columns(const struct listing_kind *kind, enum listing_form form)
{
    if (form == LISTING_NAME)
        return kind->named ? kind->named : kind->columns[0].name;
    if (form == LISTING_TABLE)
        return kind->usual;
    return form != LISTING_WIDE && kind->csv ? kind->csv : kind->wide;
}

/* The earlier in the list, the higher; 0 if it is not there. */
static int spare_rank(const char *spare, const char *name)
{
    AUTO_FREE char *list = xasprintf(",%s,", or_empty(spare)), *word = xasprintf(",%s,", name);
    return (int)strlen(or_empty(strstr(list, word)));
}

/* Columns that were asked for by name are all shown. */
static void lay_out(struct listing *listing, bool asked)
{
    listing->layout = xcalloc(listing->shown, sizeof *listing->layout);
    for (size_t i = 0; i < listing->shown; i++) {
        struct pick *pick = &listing->picks[i];
        struct column *column = &listing->layout[i];
        if (pick->column)
            *column = pick->column->layout;
        pick->title = xstrdup(pick->column ? pick->name : pick->key);
        for (char *at = pick->title; *at; at++)
            *at = (char)toupper(*at);
        if (pick->column == listing->kind->columns && listing->kind->first)
            column->title = listing->kind->first;
        column->title = column->title ? column->title : pick->title;
        column->spare = asked ? 0 : spare_rank(listing->kind->spare, pick->name);
        column->sparse &= !asked;
    }
    listing->table = table_new(listing->layout, listing->shown);
}

static bool configure(struct listing *listing, const struct listing_settings *settings,
                      struct error *error)
{
    const struct listing_kind *kind = listing->kind;
    if (settings->json && (settings->form || settings->columns))
        return FAIL(error, ERROR_INVALID, "--json prints every field; drop it to use %s",
                    settings->form ? "-o" : "--columns");
    if (settings->form == LISTING_NAME && settings->columns)
        return FAIL(error, ERROR_INVALID, "-o name prints only names; drop it to use --columns");
    const char *columns = settings->columns;
    if (!settings->json &&
        !pick_list(listing, columns ? columns : default_columns(kind, settings->form), false,
                   error))
        return false;
    listing->shown = listing->pick_count;
    if (listing_is_table(listing))
        lay_out(listing, columns);
    /* The usual order settles ties. */
    return (!settings->sort || pick_list(listing, settings->sort, true, error)) &&
           (!kind->order || (settings->json && !settings->sort) ||
            pick_list(listing, kind->order, true, error));
}

struct listing *listing_open(const struct listing_kind *kind,
                             const struct listing_settings *settings, struct output *output,
                             struct error *error)
{
    static const struct listing_settings usual = {0};
    settings = settings ? settings : &usual;
    assert(kind->json || !settings->json);
    if (text_equal(settings->columns, "help") || text_equal(settings->sort, "help")) {
        AUTO_FREE char *all = all_columns(kind);
        output_line(output, "%s", all);
        output->complete = true;
        return NULL;
    }
    struct listing *listing = NEW(struct listing);
    *listing =
        (struct listing){kind, output, settings->form, settings->json, .names = json_object()};
    if (!configure(listing, settings, error))
        listing_free(&listing);
    return listing;
}

void listing_free(struct listing **slot)
{
    struct listing *listing = *slot;
    if (!listing)
        return;
    listing_clear(listing);
    if (listing->table)
        table_free(&listing->table);
    for (size_t i = 0; i < listing->pick_count; i++) {
        free(listing->picks[i].name);
        free(listing->picks[i].title);
    }
    free(listing->picks);
    free(listing->layout);
    json_decref(listing->names);
    free(listing);
    *slot = NULL;
}

const struct listing_kind *listing_kind_of(const struct listing *listing)
{
    return listing->kind;
}

bool listing_is_table(const struct listing *listing)
{
    return !listing->json && listing->form <= LISTING_WIDE;
}

/* ---- Rows ---- */

static struct entry make_entry(struct listing *listing, size_t index, const void *row)
{
    struct pick *pick = &listing->picks[index];
    bool exact = index >= listing->shown || !listing_is_table(listing);
    size_t width = exact ? 0 : listing->screen.width;
    struct listing_cell cell = {listing->now, pick->key, exact, width && width < NARROW};
    if (pick->column) {
        pick->column->fill(&cell, row);
    } else {
        const char *value = labels_get(listing->kind->labels(row), pick->key);
        pick->doubtful &= !value;
        cell_text(&cell, TONE_PLAIN, value);
    }
    /* On a terminal, their order depends on the other rows. */
    if (cell.labels && !width)
        label_census_describe(&(struct label_census){0}, cell.labels, &cell.text);
    struct entry entry = {cell.text.size ? xstrdup(cell.text.data) : NULL,
                          width ? labels_ref((struct labels *)cell.labels) : NULL, cell.number,
                          cell.tone, cell.kind};
    buf_free(&cell.text);
    return entry;
}

static void free_row(const struct listing *listing, struct row *row)
{
    for (size_t i = 0; i < listing->pick_count; i++) {
        free(row->entries[i].text);
        labels_unref(row->entries[i].labels);
    }
    free(row->json);
    free(row);
}

void listing_clear(struct listing *listing)
{
    while (listing->row_count > 0)
        free_row(listing, listing->rows[--listing->row_count]);
    free(listing->rows);
    listing->rows = NULL;
    listing->added = 0;
    json_object_clear(listing->names);
}

size_t listing_count(const struct listing *listing)
{
    return listing->added;
}

static bool sorts(const struct listing *listing)
{
    return listing->pick_count > listing->shown;
}

/* Empty cells come last in either direction, and equal rows keep their order. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct listing *listing = context;
    const struct row *one = *(struct row *const *)left, *other = *(struct row *const *)right;
    for (size_t i = listing->shown; i < listing->pick_count; i++) {
        const struct entry *a = &one->entries[i], *b = &other->entries[i];
        if (!a->text != !b->text)
            return a->text ? -1 : 1;
        int order = a->number < b->number   ? -1
                    : a->number > b->number ? 1
                                            : natural_compare(or_empty(a->text), or_empty(b->text));
        if (order)
            return listing->picks[i].descending ? -order : order;
    }
    return one->place < other->place ? -1 : 1;
}

/* A name has one row, the first in the order, so that its repeats take no memory. */
static void keep_name(struct listing *listing, struct row *row)
{
    const char *name = row->entries[0].text;
    const json_t *known = name ? json_object_get(listing->names, name) : NULL;
    if (name && !known) {
        json_object_set_new_nocheck(listing->names, name,
                                    json_integer((json_int_t)listing->row_count));
        APPEND(listing->rows, listing->row_count, row);
        return;
    }
    struct row **slot = known && sorts(listing) ? &listing->rows[json_integer_value(known)] : NULL;
    if (slot && compare_rows((void *)&row, (void *)slot, listing) < 0) {
        free_row(listing, *slot);
        *slot = row;
    } else {
        free_row(listing, row);
    }
}

void listing_add(struct listing *listing, const void *row)
{
    if (listing->row_count == 0) {
        listing->now = clock_wall();
        listing->screen = output_screen(listing->output);
        listing->screen.width = listing->form == LISTING_WIDE ? 0 : listing->screen.width;
    }
    struct row *kept = xcalloc(1, sizeof *kept + listing->pick_count * sizeof(struct entry));
    kept->place = listing->added++;
    kept->json = listing->json ? listing->kind->json(row) : NULL;
    for (size_t i = 0; i < listing->pick_count; i++)
        kept->entries[i] = make_entry(listing, i, row);
    if (listing->form == LISTING_NAME)
        keep_name(listing, kept);
    else
        APPEND(listing->rows, listing->row_count, kept);
}

/* ---- Printing ---- */

static void put_json(struct listing *listing, const struct row *row)
{
    if (!row->json)
        return;
    buf_puts(&listing->output->pending, !listing->begun          ? "["
                                        : listing->kind->streams ? ",\n"
                                                                 : ", ");
    output_json_text(listing->output, row->json);
    listing->begun = true;
}

/* NULL is the heading. */
static void put_csv(struct listing *listing, const struct row *row)
{
    struct buf *out = &listing->output->pending;
    bool for_spreadsheet = listing->form == LISTING_SPREADSHEET;
    buf_puts(out, !row && for_spreadsheet ? CSV_BYTE_ORDER_MARK : "");
    for (size_t i = 0; i < listing->shown; i++) {
        struct entry entry = row ? row->entries[i] : (struct entry){listing->picks[i].name};
        buf_puts(out, i ? "," : "");
        csv_append(out, entry.kind, or_empty(entry.text), for_spreadsheet);
        /* Readers skip an empty line. */
        buf_puts(out, listing->shown == 1 && !entry.text ? "\"\"" : "");
    }
    buf_puts(out, "\n");
    listing->begun = true;
}

static void put_table_row(struct listing *listing, const struct row *row,
                          const struct label_census *census)
{
    for (const struct entry *entry = row->entries; entry < row->entries + listing->shown; entry++) {
        AUTO_BUF struct buf labels = {0};
        if (entry->labels)
            label_census_describe(census, entry->labels, &labels);
        table_add(listing->table, entry->tone, entry->labels ? labels.data : entry->text);
    }
}

static void take_census(const struct listing *listing, struct label_census *census)
{
    for (size_t i = 0; i < listing->row_count; i++) {
        for (size_t j = 0; j < listing->shown; j++) {
            if (listing->rows[i]->entries[j].labels)
                label_census_add(census, listing->rows[i]->entries[j].labels);
        }
    }
}

static void put_rows(struct listing *listing)
{
    CLEANUP(label_census_clear) struct label_census census = {0};
    take_census(listing, &census);
    if (listing->form >= LISTING_CSV && !listing->begun)
        put_csv(listing, NULL);
    for (size_t i = 0; i < listing->row_count; i++) {
        struct row *row = listing->rows[i];
        if (listing->json)
            put_json(listing, row);
        else if (listing->table)
            put_table_row(listing, row, &census);
        else if (listing->form == LISTING_NAME)
            output_line(listing->output, "%s", row->entries[0].text);
        else
            put_csv(listing, row);
        free_row(listing, row);
    }
    if (listing->table)
        table_render(listing->table, listing->screen, &listing->output->pending);
    free(listing->rows);
    listing->rows = NULL;
    listing->row_count = 0;
}

void listing_print(struct listing *listing)
{
    if (!sorts(listing) && listing->row_count > 0)
        put_rows(listing);
}

/* It is no error, or a script would fail on the day that no row has the label. */
static void note_doubts(const struct listing *listing)
{
    AUTO_TEXTS struct text_list names = column_names(listing->kind);
    for (size_t i = 0; i < listing->pick_count && listing->added > 0; i++) {
        const struct pick *pick = &listing->picks[i];
        if (pick->doubtful)
            note("%s is no column, and nothing in this list has such a label%s", pick->name,
                 text_suggest((const char *const *)names.items, pick->name).text);
    }
}

void listing_end(struct listing *listing)
{
    if (sorts(listing) && listing->row_count > 0)
        qsort_r(listing->rows, listing->row_count, sizeof(struct row *), compare_rows, listing);
    put_rows(listing);
    if (listing->json)
        buf_puts(&listing->output->pending, listing->begun ? "]\n" : "[]\n");
    note_doubts(listing);
}

void listing_break_off(struct listing *listing)
{
    listing_print(listing);
    if (listing->json && listing->begun)
        buf_puts(&listing->output->pending, "\n");
}
