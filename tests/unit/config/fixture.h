/* What the tests of configuration and of the agent's inputs share. */
#pragma once

#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/label/labels.h"
#include "tests/unit/unit.h"

/* A literal and its size, NULs included. */
#define BYTES(literal) (literal), sizeof(literal) - 1

#define assert_invalid(error, part) \
    do { \
        assert_contains((error).message, (part)); \
        ck_assert_int_eq((error).code, ERROR_INVALID); \
    } while (0)

#define add_table_test(tests, test, table) tcase_add_loop_test((tests), (test), 0, COUNT(table))

enum {
    NOBODY = 65534
};

static char scratch[32];
static bool was_root;

static inline void enter_scratch(void)
{
    snprintf(scratch, sizeof scratch, "/tmp/muster-test-XXXXXX");
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
    was_root = geteuid() == 0;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline void leave_scratch(void)
{
    ck_assert(!was_root || seteuid(0) == 0);
    ck_assert_int_eq(nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

/* Runs each test in an empty folder of its own. */
static inline void use_scratch(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch, leave_scratch);
}

/* Modes mean nothing to root. Lasts until the test ends. */
static inline void become_ordinary(void)
{
    ck_assert(!was_root || (chown(scratch, NOBODY, NOBODY) == 0 && seteuid(NOBODY) == 0));
}

/* Writes a file, and makes its folders. */
static inline void put_file(const char *path, const char *text)
{
    AUTO_FREE char *copy = xstrdup(path);
    ck_assert(folder_make(dirname(copy), 0755, NULL));
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* What a shell makes of <(printf TEXT). The caller frees the path. */
static inline char *put_pipe(const char *text)
{
    int ends[2];
    ck_assert(pipe(ends) == 0 && write_all(ends[1], text, strlen(text)) && close(ends[1]) == 0);
    return xasprintf("/dev/fd/%d", ends[0]);
}

/* Appends `format` with each number below `count`. */
#define append_numbered(buf, count, format) \
    for (int number = 0; number < (count); number++) \
    buf_printf((buf), format, number)

/* `expected` is k=v,k=v. */
static inline void assert_labels(const struct labels *labels, const char *expected)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < labels_count(labels); i++) {
        struct label label = labels_at(labels, i);
        buf_printf(&text, "%s%s=%s", i ? "," : "", label.key, label.value);
    }
    ck_assert_str_eq(buf_text(&text), expected);
}

/* A command line, after the program's name. */
#define WORDS(...) ((const char *const[]){"program", __VA_ARGS__, NULL})

static inline int count_words(const char *const words[])
{
    int count = 0;
    while (words[count])
        count++;
    return count;
}
