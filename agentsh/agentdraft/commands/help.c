#include "agentdraft/commands/help.h"

#define NAME_OPTION "  --name NAME        which of the project's drafts; without it, \"default\"\n"
#define LIMIT_OPTION "  --limit SIZE       replace the limit of 1G on the changes\n"

void print_run_help(FILE *stream)
{
    fputs("\n" NAME_OPTION
          "  --detach           return at once, and leave it for attach, logs, wait and stop\n"
          "  --publish PORT     make that port of the draft, or OUTSIDE:INSIDE, reachable on your loopback\n"
          "  --spend DOLLARS    refuse requests to models once the run has cost that much\n"
          "  --time TIME        end the run after that long, such as 30m\n"
          "  --include PATH     lend a file that is ignored, or looks like a secret\n"
          "  --exclude PATTERN  leave out what matches, as in .gitignore\n"
          "  --borrow PATH      lend an untracked path, such as node_modules, that never comes back\n"
          "  --with PATH        lend a file or folder from outside the project, to the draft's home\n"
          "  --no-history       lend the files without git's history\n"
          "  --yes              lend the secrets that are committed, without asking\n"
          "  --summary          end with what the agent did, even without a terminal\n",
          stream);
}

void print_diff_help(FILE *stream)
{
    fputs("\n" NAME_OPTION "  --from WORK        show other work, such as branch:NAME or stash:0\n"
          "  --stat             list the files, without the patch\n"
          "  --tool             show each change with git difftool\n"
          "  --copy FOLDER      write the draft's files into a new folder, for an editor\n" LIMIT_OPTION,
          stream);
}

void print_apply_help(FILE *stream)
{
    fputs("\n" NAME_OPTION "  --from WORK        take other work, such as branch:NAME or stash:0\n"
          "  -p, --patch        ask about each change\n"
          "  --yes              don't ask, but fail if the draft has changed since diff showed it\n"
          "  --markers          write conflicts between markers\n"
          "  --skip-conflicts   leave each conflicting file as it is\n"
          "  --accept-reverts   also take the changes that undo what you lent\n" LIMIT_OPTION
          "  --branch BRANCH    make a branch of the agent's commits, and change no file\n"
          "  --undo             take back the last apply, and keep your edits since\n"
          "  --redo             repeat the apply that was last undone\n",
          stream);
}

void print_discard_help(FILE *stream)
{
    fputs("\n" NAME_OPTION "  --all              each of the project's drafts with that agent\n"
          "  --yes              don't ask\n"
          "  --project FOLDER   the project as list shows it, even if it is gone\n"
          "  --forget           delete only your side, for an agent that can't be reached\n",
          stream);
}
