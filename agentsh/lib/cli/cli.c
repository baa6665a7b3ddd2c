#include "lib/cli/cli.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SETUP_LOCK RUN_DIR "/.setup" /* no account's name starts with a dot */

const char *cli_program = "agentctl";
const char *(*cli_usual_operand)(const char *name);

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", cli_program);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

static const struct cli_option *find_option(const struct cli_option options[], const char *name)
{
    struct suggestion suggestion = {.word = name};

    for (const struct cli_option *option = options; option && option->name; option++) {
        if (equal(option->name, name))
            return option;
        suggestion_offer(&suggestion, option->name);
    }
    if (suggestion.best)
        complain("unknown option %s; did you mean %s?", name, suggestion.best);
    else
        complain("unknown option %s", name);
    return NULL;
}

/* Whether it is a one-letter option with its value joined on, as in -n1. */
static bool has_joined_value(const struct cli_option options[], const char *argument)
{
    for (const struct cli_option *option = options; option && option->name; option++)
        if (!option->given && strlen(option->name) == 2 && starts_with(argument, option->name))
            return argument[2] && argument[2] != '=';
    return false;
}

/* Returns how many arguments the option at argv[0] takes up, or 0 if it is wrong. */
static int take_option(const struct cli_option options[], char **argv)
{
    const bool is_joined = has_joined_value(options, argv[0]);
    const char *const equals = is_joined ? argv[0] + 1 : strchr(argv[0], '='); /* the value follows it */
    AUTO_FREE char *name = must(strndup(argv[0], is_joined ? 2 : strcspn(argv[0], "=")));
    const struct cli_option *const option = find_option(options, name);

    if (!option)
        return 0;
    if (option->given && !equals) {
        *option->given = true;
        return 1;
    }
    if (option->values && (equals || argv[1])) {
        strings_add(option->values, equals ? equals + 1 : argv[1]);
        return equals ? 1 : 2;
    }
    if (!option->value)
        complain(option->values ? "%s needs a value" : "%s takes no value", name);
    else if (*option->value)
        complain("%s may be given only once", name);
    else if (!(*option->value = equals ? equals + 1 : argv[1]))
        complain("%s needs a value", name);
    else
        return equals ? 1 : 2;
    return 0;
}

/* If too few were given, the first gets its usual value, and the others move up. Returns the next operand. */
static const struct cli_operand *take_usual(const struct cli_operand *first, const struct cli_operand *next)
{
    if (!cli_usual_operand || !next || !next->value || next->optional)
        return next;
    const char *const usual = cli_usual_operand(first->name);
    if (!usual)
        return next;
    for (const struct cli_operand *operand = next; operand > first; operand--)
        *operand->value = *operand[-1].value;
    *first->value = usual;
    return next + 1;
}

bool parse_arguments(int argc, char **argv, const struct cli_option options[],
                     const struct cli_operand operands[])
{
    const struct cli_operand *operand = operands;
    bool options_ended = false;

    for (int i = 1, taken = 1; i < argc; i += taken) {
        taken = 1;
        if (!options_ended && equal(argv[i], "--")) {
            options_ended = true;
            operand = take_usual(operands, operand);
        } else if (!options_ended && argv[i][0] == '-' && argv[i][1]) {
            taken = take_option(options, argv + i);
            if (!taken && operand && operand->values && operand->values->count)
                complain("if that is a part of the %s, put -- before \"%s\"", operand->name,
                         operand->values->items[0]);
            if (!taken)
                return false;
        } else if (operand && operand->values) {
            strings_add(operand->values, argv[i]);
        } else if (operand && operand->name) {
            *(operand++)->value = argv[i];
        } else {
            complain("unexpected argument \"%s\"", argv[i]);
            return false;
        }
    }
    if (!options_ended)
        operand = take_usual(operands, operand);
    if (operand && operand->name && !operand->optional && !(operand->values && operand->values->count)) {
        complain("%s is missing", operand->name);
        return false;
    }
    return true;
}

int exit_status(int result, const struct error *error)
{
    if (result >= 0)
        return EXIT_SUCCESS;
    complain("%s", error->text);
    return EXIT_FAILURE;
}

int ask(const char *question, struct error *error)
{
    char answer[16] = "";

    fprintf(stderr, "%s [y/N] ", question);
    fflush(stderr);
    if (fgets(answer, sizeof(answer), stdin) && (!strcasecmp(answer, "y\n") || !strcasecmp(answer, "yes\n")))
        return 0;
    return fail(error, ECANCELED, "nothing was changed");
}

int confirm(bool yes, const char *account, const char *deed, struct error *error)
{
    if (yes)
        return 0;
    if (!isatty(STDIN_FILENO))
        return fail(error, EPERM, "this would %s, for good, and there is no terminal to ask on; add --yes",
                    deed);

    AUTO_FREE char *question = text_format("%s: %s, for good?", account, deed);
    return ask(question, error);
}

int require_root(struct error *error)
{
    return geteuid() == 0 ? 0 : fail(error, EPERM, "only root can do this; run it with sudo");
}

int lock_setup(struct error *error)
{
    const int r = require_root(error);
    if (r < 0)
        return r;
    if (make_directory(RUN_DIR, 0700) < 0)
        return fail_errno(error, "can't make " RUN_DIR);

    AUTO_CLOSE int fd = open(SETUP_LOCK, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return fail_errno(error, SETUP_LOCK);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        complain("waiting for another agentctl to finish");
        if (flock(fd, LOCK_EX) < 0)
            return fail_errno(error, "can't lock " SETUP_LOCK);
    }
    return take_fd(&fd);
}
