/* muster: finds the command, runs it, and reports how that went. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/net/net.h"
#include "common/process/daemon.h"
#include "common/wire/json.h"
#include "tools/cli/ask.h"
#include "tools/cli/complete.h"
#include "tools/cli/flags.h"
#include "tools/cli/show/width.h"

/* The write fails and says so. Unlike SIG_IGN, a handler does not pass to a program that we run. */
static void on_broken_pipe(int number)
{
    (void)number;
}

static bool has_word(char **words, const char *word)
{
    return text_find((const char *const *)words, word) >= 0;
}

static size_t find_command(char **words)
{
    size_t at = 0;
    while (words[at] && words[at][0] == '-')
        at += flags_take_next(words[at]) && words[at + 1] ? 2 : 1;
    return at;
}

/* Moves the first word that is no option to the front, so that common options may precede it. */
static bool bring_command_forward(char **words)
{
    size_t at = find_command(words);
    char *command = words[at];
    if (!command)
        return false;
    memmove(words + 1, words, at * sizeof *words);
    words[0] = command;
    return true;
}

static bool hand_over(const struct command *command, char **words, struct error *error)
{
    const char *program = command->program;
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return FAIL_ERRNO(error, "cannot find %s, so run it yourself: /proc/self/exe", program);
    AUTO_FREE char *path = xasprintf("%s/%s", dirname(self), program);
    AUTO_TEXTS struct text_list argv = {0};
    text_list_add(&argv, path);
    for (char **word = command->is_verb ? words : words + 1; *word; word++)
        text_list_add(&argv, *word);
    execv(path, argv.items);
    if (errno == ENOENT)
        return FAIL(error, ERROR_FAILED, "there is no %s; install %s beside muster", path, program);
    return FAIL_ERRNO(error, "cannot run %s", path);
}

static bool perform(struct run *run, char **words, struct error *error)
{
    const struct command *command = run->command;
    if (command->program)
        return hand_over(command, words, error);

    struct options options;
    struct common_rows rows;
    AUTO_FREE void *settings = run->settings = xcalloc(1, command->settings_size + 1);
    options_init(&options, command->usage);
    if (command->options)
        options_add(&options, command->options, settings);
    flags_add_common(&options, run, &rows);

    int count = 0;
    while (words[count])
        count++;
    bool done = options_parse(&options, count, words, error);
    run->arguments = options.arguments.items;
    run->options = &options;
    run->listing.json = run->common.json;
    run->role = command->role;
    run->lasting = command->lasting;
    if (done && !options.answer && options_times(&options, "selector") > 1)
        note("warning: only the last -l counts; to require several terms, join them with commas, "
             "as in -l rack=r01,gpu=h100");
    if (options.answer)
        buf_puts(&run->output.pending, options.answer);
    else if (done)
        done = command->run(run, error);

    bool json = run->common.json;
    options_clear(&options);
    run->options = NULL;
    run->common.json = json;
    return done;
}

static bool perform_named(struct run *run, char **words, struct error *error)
{
    run->command = command_find(words[0], error);
    if (!run->command) {
        run->common.json = has_word(words, "--json");
        return false;
    }
    for (const struct command *const *verb = run->command->verbs; verb && *verb; verb++) {
        if (text_equal((*verb)->name, words[1 + find_command(words + 1)])) {
            run->command = *verb;
            bring_command_forward(++words);
            break;
        }
    }
    return perform(run, words, error);
}

static bool help(struct run *run, char **words, struct error *error)
{
    if (bring_command_forward(words) && !text_equal(words[0], "help")) {
        const struct command *command = command_find(words[0], NULL);
        char *verb = command && command->verbs ? words[1 + find_command(words + 1)] : NULL;
        return perform_named(run, (char *[]){words[0], (char[]){"--help"}, verb, NULL}, error);
    }
    commands_describe(&run->output.pending);
    return true;
}

static bool dispatch(struct run *run, char **words, struct error *error)
{
    if (text_equal(words[0], "__complete")) {
        run->status = !(bring_command_forward(words + 1) && complete(run, words + 1));
        return true;
    }
    if (bring_command_forward(words))
        return text_equal(words[0], "help") ? help(run, words + 1, error)
                                            : perform_named(run, words, error);
    if (has_word(words, "--help") || has_word(words, "-h"))
        return help(run, words, error);
    if (has_word(words, "--version")) {
        output_line(&run->output, "muster " MUSTER_VERSION);
        return true;
    }
    AUTO_BUF struct buf usage = {0};
    commands_describe(&usage);
    fprintf(stderr, "%s\n", usage.data);
    run->common.json = has_word(words, "--json");
    return FAIL(error, ERROR_INVALID, "name a command");
}

static void report(struct run *run, const struct error *error)
{
    if (run->common.json) {
        AUTO_FREE char *whole = run->error ? muster_error_json(run->error) : NULL;
        json_t *object = json_pack("{so}", "error",
                                   whole ? json_loads(whole, 0, NULL)
                                         : json_pack("{ss so}", "code", error_names[error->code],
                                                     "message", json_of_text(error->message)));
        json_object_update_missing(object, run->failure);
        output_json(&run->output, object);
    }
    output_flush(&run->output, NULL);
    AUTO_FREE char *message =
        xstrdup(run->error ? muster_error_message(run->error) : error->message);
    /* Only an explanation has lines of its own. A newline in any other is a user's. */
    char *rest = error->code == ERROR_NO_MATCH ? strchr(message, '\n') : NULL;
    if (rest)
        *rest++ = '\0';
    if (!run->told)
        note("%s", message);
    struct output lines = {STDERR_FILENO};
    while (rest)
        output_line(&lines, "%s", strsep(&rest, "\n"));
    output_flush(&lines, NULL);
    buf_free(&lines.pending);
}

int main(int argc, char *argv[])
{
    fill_standard_descriptors(O_RDONLY);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe}, NULL);
    width_init();

    struct run run = {.output.fd = STDOUT_FILENO};
    struct error error = {0};
    bool done = dispatch(&run, argv + (argc > 0), &error) || run.output.complete;
    ask_hang_up(&run);
    /* A reader that has gone, such as head(1), has had all that it wanted. */
    done = (done && output_flush(&run.output, &error)) || run.output.reader_gone;
    if (!done)
        report(&run, &error);

    json_decref(run.failure);
    muster_error_free(run.error);
    buf_free(&run.output.pending);
    net_shutdown();
    return done || run.status ? run.status : error_exit_status(error.code);
}
