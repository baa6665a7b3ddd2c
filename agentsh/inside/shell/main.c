/* agentsh, the login shell. The sandbox is the boundary; this narrows it further and hands over to a real
 * shell. */
#include "inside/shell/draft_entry.h"
#include "inside/shell/restricted.h"
#include "lib/base/ask_why.h"
#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/protocol.h"
#include "lib/base/words.h"
#include "lib/containers/docker_socket.h"
#include "lib/draft/draft_protocol.h"
#include "lib/terminal/job_control.h"

#include <err.h>
#include <fcntl.h>
#include <sys/prctl.h>

static const char usage[] =
    "usage: agentsh [-l] [-c COMMAND]   run the account's shell, or a command\n"
    "       agentsh --info [--json]     show what this sandbox may touch and reach\n"
    "       agentsh --why [--json]      show what it refused, and what would allow that\n"
    "       agentsh --mcp               serve file and command tools over MCP\n"
    "       agentsh --draft NAME ...    as ssh's command: do the rest in that draft's sandbox\n"
    "       agentsh -c unlock < KEY     open a volume whose key the client holds\n";

static int print_file(const char *path, int to)
{
    CLEANUP(bytes_free) struct bytes file = {0};
    if (read_file_at(AT_FDCWD, path, 16 << 20, &file) < 0)
        errx(EXIT_REFUSED, "not in a sandbox: can't read %s", path);
    return write_all(to, file.data, file.size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int print_refusals(bool as_json)
{
    CLEANUP(bytes_free) struct bytes answer = {0};
    struct error error;

    if (ask_why(as_json, &answer, &error) < 0)
        errx(EXIT_REFUSED, "%s", error.text);
    return write_all(STDOUT_FILENO, answer.data, answer.size) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* The options that run nothing, and so work inside a nested sandbox too. Returns -1 for any other. */
static int answer_question(char *const options[])
{
    const char *option = options[0] ?: "";

    if (equal(option, "--help") || equal(option, "--version"))
        return fputs(equal(option, "--help") ? usage : "agentsh " VERSION "\n", stdout) < 0;
    if (!equal(option, "--info") && !equal(option, "--why"))
        return -1;
    if (options[1] && (!equal(options[1], "--json") || options[2]))
        errx(2, "%s takes only --json", option);
    if (equal(option, "--why"))
        return print_refusals(options[1] != NULL);
    return print_file(options[1] ? SANDBOX_INFO_JSON : SANDBOX_INFO, STDOUT_FILENO);
}

/* The key goes from our standard input, through a pipe, to the program that opens the volume. */
static int unlock(void)
{
    static char key[CLIENT_KEY_MAX + 1];
    size_t size = 0;
    int pipe_ends[2];

    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        err(EXIT_FAILURE, "can't keep the key from other processes");
    if (isatty(STDIN_FILENO))
        errx(EXIT_FAILURE, "unlock reads the key from a file or a pipe: ssh NAME@HOST unlock < KEY");
    for (ssize_t count; size < sizeof(key) && (count = read(STDIN_FILENO, key + size, sizeof(key) - size));
         size += (size_t)count)
        if (count < 0)
            err(EXIT_FAILURE, "can't read the key");
    if (size < CLIENT_KEY_MIN || size > CLIENT_KEY_MAX)
        errx(EXIT_FAILURE, "a key has %d to %d bytes; make one with: head -c 64 /dev/urandom > KEY",
             CLIENT_KEY_MIN, CLIENT_KEY_MAX);

    if (pipe2(pipe_ends, O_CLOEXEC) < 0 || write_all(pipe_ends[1], key, size) < 0)
        err(EXIT_FAILURE, "can't pass on the key");
    explicit_bzero(key, sizeof(key));
    close(pipe_ends[1]);
    /* On failure the keeper has written the reason to our standard error. */
    return TEMP_FAILURE_RETRY(prctl(KEEPER_CALL, CALL_UNLOCK, pipe_ends[0], 0, 0)) == KEEPER_AGREES
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static int serve_mcp(const struct settings *settings, char *const options[])
{
    if (!settings->mcp)
        errx(EXIT_REFUSED, "the policy turns the MCP server off for this account ([shell] mcp = no)");
    if (options[1])
        errx(2, "--mcp takes no arguments");
    execl(MCP_PROGRAM, "agentsh-mcp", NULL);
    err(EXIT_REFUSED, MCP_PROGRAM);
}

/* It runs git, which can start any program. So a list of commands must allow that already. */
static int serve_draft(const struct settings *settings, char *const options[])
{
    struct strings argv = {0};
    bool allows_git = false;

    FOR_EACH_IN (command, settings->commands.items, settings->commands.count)
        allows_git |= equal(*command, "*") || (!strchr(*command, ' ') && equal(basename(*command), "git"));
    if (!allows_git || !settings->subprocesses)
        errx(EXIT_REFUSED, "drafts need git, and this account may not run it freely");

    strings_add(&argv, "draft");
    strings_add(&argv, is_restricted(settings) ? SHELL_RESTRICTED : SHELL_FREE);
    while (*++options)
        strings_add(&argv, *options);
    execv(DRAFT_PROGRAM, argv.items);
    err(EXIT_REFUSED, DRAFT_PROGRAM);
}

/*
 * Skips the options that change nothing here. Returns the command of -c, or NULL with *rest at what is left.
 */
static const char *find_command(char *const options[], char *const **rest)
{
    bool has_command = false;
    for (; *options && (equal(*options, "--login") || equal(*options, "--") ||
                        ((*options)[0] == '-' && !(*options)[1 + strspn(*options + 1, "cils")]));
         options++)
        has_command |= (*options)[1] != '-' && strchr(*options, 'c');
    *rest = options;
    if (has_command && !*options)
        errx(2, "-c needs a command");
    return has_command ? *options : NULL;
}

static int run_restricted(const struct settings *settings, const char *command, char *const rest[])
{
    struct strings words = {0};
    struct error error;

    if (!command && rest[0])
        errx(EXIT_REFUSED, "%s: this account's shell takes only -l and -c COMMAND", rest[0]);
    if (!command)
        return restricted_prompt();
    if (words_split(command, &words, &error) < 0)
        errx(EXIT_REFUSED, "%s", error.text);
    if (!words.count)
        return EXIT_SUCCESS;

    /* agentsh applies these same rules, so it needs no place on the list. */
    if (equal(words.items[0], "agentsh") || equal(words.items[0], SHELL_PROGRAM)) {
        execv(SHELL_PROGRAM, words.items);
        err(EXIT_REFUSED, SHELL_PROGRAM);
    }
    return restricted_exec(settings, words.items);
}

/* sshd, login and su - have gone to the home since the module chose the directory. */
static void enter_directory(const char *wanted)
{
    AUTO_FREE char *present = getcwd(NULL, 0);

    if (wanted && present && equal(present, WORKSPACE) && chdir(wanted) < 0)
        warn("starting in " WORKSPACE ", as [session] directory can't be entered");
}

/* Under ssh -t, or sudo without use_pty, a draft's agent would lead its session, and hang on Ctrl-Z. */
static void make_stoppable(void)
{
    struct error error;

    if (tcgetpgrp(STDIN_FILENO) == getpid() && getsid(0) == getpid() && access(SANDBOX_DRAFT, F_OK) == 0 &&
        become_foreground_job(STDIN_FILENO, RESUME_AT_ONCE, &error) < 0)
        errx(EXIT_REFUSED, "%s", error.text);
}

int main(int argc, char **argv)
{
    static char name[] = "agentsh";
    static struct settings settings;
    struct error error;
    char *const *rest = NULL;

    program_invocation_short_name = name;
    setlinebuf(stderr); /* one write for each message, so that concurrent runs don't tear lines */
    if (argc < 1)
        return EXIT_REFUSED;
    const int answered = answer_question(argv + 1);
    if (answered >= 0)
        return answered;
    draft_enter_if_asked(argv + 1);

    if (settings_load(&settings, &error) < 0)
        errx(EXIT_REFUSED, "%s", error.text);
    const char *directory = getenv(DIRECTORY_VARIABLE);
    environment_rebuild(&settings);

    const char *command = find_command(argv + 1, &rest);
    const bool login_shell = argv[0][0] == '-';
    if (settings.client_key && command && equal(command, "unlock"))
        return unlock();
    if (settings.locked)
        errx(EXIT_REFUSED, "the workspace is locked; open it with: ssh %s@HOST unlock < KEY", getenv("USER"));
    enter_directory(directory);
    draft_offer_programs();
    if (argv[1] && equal(argv[1], DRAFT_SIDE_OPTION))
        return serve_draft(&settings, argv + 1);
    draft_note_use();
    if (settings.containers)
        docker_socket_offer(argv);
    if (argv[1] && equal(argv[1], "--mcp"))
        return serve_mcp(&settings, argv + 1);

    if (!command && !rest[0] && isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        print_file(SANDBOX_INFO, STDERR_FILENO);
    if (command)
        make_stoppable();
    if (is_restricted(&settings))
        return run_restricted(&settings, command, rest);

    argv[0] = text_format("%s%s", login_shell ? "-" : "", basename(settings.program));
    environment_add_loader(&settings);
    execv(settings.program, argv);
    err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_REFUSED, "can't run the shell %s", settings.program);
}
