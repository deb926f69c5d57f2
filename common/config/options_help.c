/* The text of --help. */
#include <string.h>

#include "common/config/option_value.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 28,
};

/* Appends `text` and a newline. The line so far is `indent` wide, and so later ones start. */
static void append_wrapped(struct buf *out, const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int gap = (int)strspn(text, " ");
        int word = (int)strcspn(text + gap, " \n");
        if (*text == '\n' || (column > indent && column + gap + word > WIDTH)) {
            buf_printf(out, "\n%*s", indent, "");
            column = indent;
            text += *text == '\n' ? 1 : gap;
            continue;
        }
        buf_append(out, text, gap + word);
        column += gap + word;
        text += gap + word;
    }
    buf_puts(out, "\n");
}

static void append_flag(struct buf *out, const struct option_spec *spec)
{
    if (spec->letter)
        buf_printf(out, "  -%c, --%s", spec->letter, spec->name);
    else
        buf_printf(out, "      --%s", spec->name);
    if (spec->kind == OPTION_FLAG)
        return;
    buf_puts(out, spec->kind == OPTION_OPTIONAL ? "[=" : " ");
    option_describe_value(spec, out);
    buf_puts(out, spec->kind == OPTION_OPTIONAL ? "]" : "");
}

static void append_option(struct buf *out, const struct option_spec *spec)
{
    size_t start = out->size;
    append_flag(out, spec);
    int width = (int)(out->size - start);
    if (width + 2 > HELP_COLUMN)
        buf_printf(out, "\n%*s", HELP_COLUMN, "");
    else
        buf_printf(out, "%*s", HELP_COLUMN - width, "");

    AUTO_BUF struct buf help = {0};
    buf_puts(&help, spec->help);
    if (option_repeats(spec->kind))
        buf_puts(&help, " (repeatable)");
    if (spec->initial)
        buf_printf(&help, " (default: %s)", spec->initial);
    append_wrapped(out, buf_text(&help), HELP_COLUMN);
}

static void append_example(struct buf *out, const char *example)
{
    buf_puts(out, "\nExample:\n");
    while (*example) {
        int length = (int)strcspn(example, "\n");
        buf_printf(out, "%s%.*s\n", length ? "  " : "", length, example);
        example += length + (example[length] == '\n');
    }
}

char *options_help(const struct options *options)
{
    const struct usage *usage = options->usage;
    struct buf out = {0};
    buf_printf(&out, "Usage: %s ", usage->name);
    append_wrapped(&out, usage->synopsis ? usage->synopsis : "[options]", (int)out.size);
    buf_puts(&out, "\n");
    append_wrapped(&out, usage->summary, 0);
    buf_puts(&out, "\nOptions:\n");
    for (size_t i = 0; i < options->bound_count; i++)
        append_option(&out, options->bound[i].spec);
    append_example(&out, usage->example);
    return buf_take(&out);
}
