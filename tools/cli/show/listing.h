/*
 * A list as -o, --columns, --sort and --json ask for it. Its columns are declared once:
 *
 *     static void fill_began(struct listing_cell *cell, const void *row)
 *     {
 *         cell_ago(cell, ((const struct outage *)row)->began);
 *     }
 *     static const struct listing_column columns[] = {{"name", fill_name}, {"began", fill_began},
 * {0}}; const struct listing_kind outage_listing = {columns, .json = json_of_outage};
 *
 * A command with `.lists = &outage_listing` gets the options and their completion, and runs
 *
 *     AUTO_LISTING struct listing *listing =
 *         listing_open(&outage_listing, &run->listing, &run->output, error);
 *     ... listing_add(listing, &outage) for each row ...
 *     listing_end(listing);
 */
#pragma once

#include "common/config/options.h"
#include "tools/cli/show/cell.h"

struct listing_column {
    /* In lower case; NULL ends the table. One that ends in a dot takes a key: resources.gpu. */
    const char *name;
    /* It may leave the cell empty. */
    void (*fill)(struct listing_cell *cell, const void *row);
    struct column layout; /* without a title, it has the name in capitals; `spare` is not used */
    const char *key;      /* for a `fill` that serves several columns */
};

struct listing_kind {
    const struct listing_column *columns;
    /* The rest is optional. These are columns' names, with commas between them. */
    const char *usual; /* the table's; by default all */
    const char *wide;  /* by default all */
    const char *csv;   /* by default those of `wide` */
    const char *spare; /* those that a narrow terminal does without, the first one first */
    const char *order; /* the default for --sort, which JSON does not follow */
    const char *named; /* the one that -o name prints; by default the first */
    const char *first; /* another name for the first column, and its heading: the KEY of --by */
    /* With this, any label is a column too. It may return NULL. */
    const struct labels *(*labels)(const void *row);
    /* For --json: text that the listing frees, or NULL to leave the row out of the array. */
    char *(*json)(const void *row);
    bool streams; /* its JSON has a line for each row */
};

enum listing_form {
    LISTING_TABLE,
    LISTING_WIDE,
    LISTING_NAME,
    LISTING_CSV,
    LISTING_SPREADSHEET,
};

struct listing_settings {
    enum listing_form form;
    char *columns, *sort;
    bool json;
};

/* Fills a struct listing_settings, apart from `json`. */
extern const struct option_spec listing_options[];

struct listing;

#define AUTO_LISTING CLEANUP(listing_free)

/*
 * Checks the settings, so call it before asking the head. ERROR_INVALID names the option. With NULL
 * for `settings` it makes the usual table, and cannot fail. For `--columns help` it completes the
 * output, and returns NULL.
 */
struct listing *listing_open(const struct listing_kind *kind,
                             const struct listing_settings *settings, struct output *output,
                             struct error *error);
/* Accepts a pointer to NULL. */
void listing_free(struct listing **slot);

/* Copies what it needs of the row. */
void listing_add(struct listing *listing, const void *row);
/* Starts again, provided that nothing has been printed. */
void listing_clear(struct listing *listing);
/* How many rows have been added. */
size_t listing_count(const struct listing *listing);
const struct listing_kind *listing_kind_of(const struct listing *listing);
/* Whether it is a table, to which a command may add lines for people. */
bool listing_is_table(const struct listing *listing);

/* For a long list: appends the rows so far to the output and forgets them, unless it must sort. */
void listing_print(struct listing *listing);
/* Appends the rest. With no rows, that is nothing for a table, a heading for CSV, and [] for JSON.
 */
void listing_end(struct listing *listing);
/* In place of that after a failure. JSON stays open, so that no parser takes a part for the whole.
 */
void listing_break_off(struct listing *listing);
