agentdraft(1)

# NAME

agentdraft - lend a project to a sandboxed agent, review its work, and apply it

# SYNOPSIS

*agentdraft run* _AGENT_ [_OPTION_...] [*--* _COMMAND_...]++
*agentdraft attach*|*logs*|*wait*|*stop* _AGENT_ [_OPTION_...]++
*agentdraft diff* _AGENT_ [_OPTION_...] [_PATH_...]++
*agentdraft compare* _AGENT_ _NAME_ _OTHER_ [_OPTION_...] [_PATH_...]++
*agentdraft apply* _AGENT_ [_OPTION_...] [_PATH_...]++
*agentdraft discard* _AGENT_ [_OPTION_...]++
*agentdraft list* [*--json*]

# DESCRIPTION

A draft is a copy of a project in a sandbox of its own, with its own home,
_/tmp_, processes and loopback, on an agent's volume. The agent works on the
copy, and the project changes only when you apply the result. agentdraft runs as
you, and needs git 2.38 or later on both sides.

The project is the git working tree around the current directory. Outside any
repository it is that directory, which gains no _.git_.

_AGENT_ is an account on this machine, such as *bot*, which is reached through
*sudo*(8) once *agentctl add bot --for* _USER_ has run. Or it is *bot@*_HOST_,
reached through *ssh*(1) with your own settings, except that your key agent and
display are never forwarded. Its *[scratch] type* must be *luks* or *directory*,
*[shell] subprocesses* must be *yes*, and a list of *commands* must include *git*.

A project has one draft for each agent and name. Every command but *compare* and *list* takes
*--name* _NAME_, which is *default* if left out. Where a command would ask and
standard input is no terminal, it fails unless it has *--yes*.

_AGENT_ may be left out if your git config has *agentdraft.agent*. Any _PATH_
then follows *--*.

# COMMANDS

## run AGENT [-- COMMAND...]

Makes the draft, or merges your newer edits into it, and then starts a login
that runs _COMMAND_, or a shell, in the draft's copy of the current directory.
An edit that conflicts with the agent's, or is to a file that the agent is
writing to, is named, and left for a later *run* or for *apply* to meet.

The draft has your files as they are on disk, tracked or not, and what you have
staged. It has the history and tags of *HEAD*, of the branch that yours follows,
and of *main*, *master* and *trunk*, your own and those of *origin* and
*upstream*. These stay behind:

- ignored files;
- untracked files that look like secrets, by their names or because they hold a
  private key, a well-known token or a password in a URL, and files that
  git-crypt or transcrypt has decrypted;
- uncommitted edits that add such a secret to a tracked file, or are to a
  file with such a name;
- other branches, the stash, the addresses of remotes, hooks and git's settings,
  apart from your name and email, your ignore rules and the settings for line endings,
  links and file modes. Where a *push* line of the policy names a remote's repository, the
  draft gets that remote at the policy's address, and *git push* there sends the
  current branch under its own name.

Placeholders don't count: _changeme_, or as a URL's password ${VAR}, <password>,
_password_ or the user's name. If such a secret is committed, or the history has a file with such a name, it
asks before it lends anything. A yes is remembered for the project and agent.

Each run also brings your instructions, skills, commands, subagents, settings and
MCP servers for Claude Code, Codex and Gemini CLI, less what looks like a secret,
and your terminal's terminfo entry. None of that comes back.

*--with* _PATH_
	Lends a file or folder from outside the project, to the same place in the
	draft's home as it has in yours, or else to its top. The draft may be running. It
	may be repeated. A login's place, such as _~/.ssh_, is refused, and in a folder, what
	looks like a secret stays behind. A version of the agent's goes to _~/replaced_.

*--borrow* _PATH_
	Lends an untracked path of the project, such as _node_modules_ or a virtualenv,
	that never comes back: *diff*, *apply* and *discard* pass over it. It lasts as
	long as the draft, and may be repeated. Later runs send only the files that you have
	changed, and a version of the agent's goes to _~/replaced_. Delete the folder in the
	draft to get yours afresh. The paths in a virtualenv become the draft's.

*--include* _PATH_
	Lends a file that would stay behind. For a folder, lends its ignored files,
	but not those that look like secrets.

*--exclude* _PATTERN_
	Leaves out what the pattern would match as a line of _.gitignore_. One with no
	slash, but at its end, matches anywhere in the project. Any other is from the
	current directory. The history still holds the committed versions of a tracked
	file.

*--no-history*
	Makes a draft whose history begins with the lent files.

The last three last as long as the draft. *--include* and *--exclude* may be repeated.

*--yes*
	Lends the secrets that are committed, without asking. It also goes on with a
	draft that came from another folder at the same path.

*--summary*
	Ends with a few lines on what the agent did, from *agentctl summary --brief*, on
	standard error. That is the default if standard error is a terminal. For an agent
	on another machine they give only the status, the time and that command.

*--detach*
	Returns once the command has started, on a terminal of its own in the draft.
	It outlives your terminal, your logout and the ssh connection. It fails if the
	draft has no such program, except for an account with *[shell] commands*. It gets
	nothing of your standard input. PAGER is *cat*, unless the policy sets it or lists
	*commands*.

*--publish* [_OUTSIDE_*:*]_INSIDE_
	Makes that TCP port of the draft reachable on your loopback, until the draft's
	last run ends. It may be repeated, up to 16 times. A page from there is the
	agent's code, running in your browser, outside the sandbox. Under *[network] mode =
	host*, a draft on this machine needs no publishing.

*--spend* _DOLLARS_, *--time* _TIME_
	Refuse requests to models once the run has cost that much, and end it after
	that long. They bind all that runs in the draft's sandbox.

A *run* on a running draft joins its sandbox. It shares those two limits, and is
refused if it brings its own. As between any two logins, it doesn't see the other's processes.
After a change of policy it gets another sandbox, with the same files and the same two limits, or
is refused if that policy leaves requests uncounted.

What a run writes to a terminal keeps its colours, title and links to the web. What would
reach your clipboard, files, notifications or printer is dropped, and so are images. Output
that you redirect is not filtered.

Under *[network] ask*, the run's questions come to you for as long as it lasts: in a popup
of *tmux*(1) 3.2 or later if it was started there, or else as a desktop notification. In the
popup, type the number beside your answer. With neither, or for an agent on another machine, use
*approve* in *agentctl*(8).

## attach AGENT

Joins your terminal to the detached run's, and brings back its screen, with up to 1M of
output. *Ctrl-\\* leaves it going, and a second *attach* takes over. If the command ends, *attach* exits with its status.

*--run* _NUMBER_
	For a draft with several detached runs, of which it may have eight. *run* has
	printed the number, and the default is 1. *logs* and *wait* take it too.

## logs AGENT [--follow]

Prints the last 8M of the detached run's output, as text in which nothing acts on
a terminal. With *--follow* or *-f* it goes on until the run ends.

## wait AGENT [--all]

Waits for the detached run, and exits with its status: 137 if it was killed, and 1
if there has been none. With *--all* it waits for each of the project's drafts with that
agent that has had one. It names those that failed, and exits with the status of the first.

## stop AGENT [--all]

Sends the detached commands SIGTERM, and after two seconds SIGHUP. A second later
it kills all that still runs in the draft. *--all* does so in each of the project's drafts with that agent.

## diff AGENT [PATH...]

Shows what the agent has changed and you have not applied, committed or not: a
list of every file, those that may run on your machine or in CI, and a patch.
New files that git ignores are not among them, unless the agent has added them
with *git add -f*. It then names any OTHER WORK, on standard error. On a terminal it uses git's pager. A character that a
terminal would act on is shown as an escape, such as *\\u001b*. A _PATH_ is a
pathspec, as for *git-diff*(1).

*--from* _WORK_
	Shows that piece of other work instead.

*--stat*
	Leaves out the patch.

*--tool*
	Shows each change in your tool, by *git-difftool*(1), in place of the patch.

*--copy* _FOLDER_
	Writes all the draft's files into a new or empty folder outside the project. A
	link becomes a file that holds its target. A changed file that an editor or a
	shell might run gets the ending _.from-draft_, beside the version that you lent.

*--limit* _SIZE_
	Replaces the limit of 1G on the size of the changes.

## compare AGENT NAME OTHER [PATH...]

Shows what would turn the files of the draft _NAME_ into those of _OTHER_. It takes
*--stat* and *--limit* as *diff* does.

## apply AGENT [PATH...]

Merges those changes into your files, three ways, so that your own edits
survive. Your index and branches stay as they are, and so do groups, ACLs and modes, but for the executable bit. It lists what it will write,
asks, and writes just that, whatever the agent has done meanwhile. Changes outside the paths stay in the draft.

If anything conflicts, it names the files and changes nothing. A change that
takes back your own work conflicts: see *REVERTS*. It never replaces
or deletes a file that the draft didn't come from. After a kill or a failure,
*apply* finishes the job and *apply --undo* takes it back.

*--yes*
	Doesn't ask, but fails if the agent has changed the draft since *diff* last
	showed it.

*--from* _WORK_
	Takes that piece of other work instead. With *--branch*, it must be a branch,
	tag or commit.

*-p*, *--patch*
	Asks about each run of changed lines, each change of mode, and each new,
	deleted or binary file. It reads *y*, *n*, *a* (the rest of this file), *d*
	(none of that) or *q* (nothing more) from standard input. What you leave stays
	in the draft. Without a terminal it needs *--yes*.

*--accept-reverts*
	Also takes the changes that count as reverts: see *REVERTS*.

*--markers*
	Where both changed the same lines, writes both versions between conflict
	markers. It also takes the markers of a merge that has stopped in the draft.

*--skip-conflicts*
	Leaves each conflicting file as it is. Its change stays in the draft.

*--branch* _BRANCH_
	Changes no file, but makes a new branch of the agent's commits. It names the
	files whose changes the agent has not committed.

*--undo*
	Takes back this draft's last apply, and keeps any edits since. Repeated, it
	takes back the ones before. The draft shows those changes again, if it still
	has them. If your files have none of them, as on another branch, it fails and
	keeps the undo; *--skip-conflicts* then passes over that apply.

*--redo*
	Repeats the apply that was last undone, whatever the draft has now.

*--limit* _SIZE_
	As for *diff*.

## discard AGENT

Deletes the draft on both sides, with its home and the means to undo and redo.
It first names what you have not applied, and asks. It fails while anything runs
in the draft.

*--yes*
	Doesn't ask.

*--all*
	Discards each of the project's drafts with that agent, after one question. One
	that is running stays, and the status is then 1.

*--project* _FOLDER_
	Names the project as *list* shows it, even if it is gone.

*--forget*
	Deletes only your side, for an agent that can no longer be reached.

## list [--json]

Shows each of your drafts. It counts the changes of those that have run since
it last did, and waits at most 30 seconds for each. The JSON is an object with a list _drafts_.
Each has _project_, _agent_, _name_, _checkout_, _age_seconds_, _other_work_,
_error_ and _changes_, which has _files_, _new_, _deleted_, _insertions_ and _deletions_.
One of _error_ and _changes_ is null.

Each also has _state_, which is *running* or *idle*; _exit_status_, of an idle
one's last run; _bytes_, on the agent's volume; and _cost_, of all its runs in US dollars, if
*agentctl usage* on this machine tells you that. Each is null where it isn't known.

# REVERTS

*apply* counts the change to a file as a conflict in these cases:

- git has dropped your edit in the draft, or one that you have applied, as *restore*, *reset* and *stash* do, and any of it is
  still missing. *git stash pop* mends that.
- The change undoes a hunk or a mode that you never committed, or have changed since the draft began.
- It writes over a hunk that you never committed, or over all that one of your commits or
  runs has changed in the file since the draft began. That means that most of the lines and most of the words are gone, as when code takes
  the place of your TODO.
- It is the file as it was before any of your commits, or it undoes the file's last commit, if that is
  among the last 300.

Any other change is the agent's own edit, and may replace lines of yours. If git can't read
what you lent, *apply* stops, and *diff* fails after showing the changes. What your project has pruned is
fetched from the draft.

To see the first case, the draft's git passes each file with such an edit through a filter named
_agentdraft_, which changes no content. It takes the place of the agent's global attributes file. Only the
other cases apply to a file over 32M, to one with a filter of its own, to an untracked one
that *git clean* has deleted, and where one run brings more than 1,000 files.

# OTHER WORK

What a draft holds beside the files of its checkout has a name, for *--from*:

*branch:*_NAME_, *tag:*_NAME_, *commit:*_ID_
	Commits that neither you nor the draft's *HEAD* have. *branch:* also takes the branch
	that is checked out, without what is uncommitted.

*stash:*_NUMBER_
	A stash, less the uncommitted edits that you lent.

*worktree:*_PATH_
	The commits and files of another worktree.

*staged:index*
	Versions that were staged, and are neither committed nor in the files.

*ignored:*_PATH_, *home:*_PATH_
	New files that git ignores, and files in the draft's home but for those whose
	names begin with a dot. The latter arrive at the project's top. *ignored* or
	*home* alone means all of them.

Empty folders and loose files in _/tmp_ aren't named. Nor is the history of a repository that
the agent has made within the checkout: its files count as changes. A worktree that the agent
has deleted is named as gone, in JSON *gone-worktree:*_PATH_, and its commits are offered.

# YOUR SET-UP

Claude Code, in _~/.claude_
	CLAUDE.md and its neighbours in capitals, rules, skills, commands, agents, output-styles,
	hooks, statusline\*, keybindings.json and settings.json. From _~/.claude.json_, your MCP
	servers, those of this project, and a few preferences.

Codex, in _~/.codex_
	AGENTS.md, AGENTS.override.md, skills, prompts, agents, rules and config.toml.

Gemini CLI, in _~/.gemini_
	GEMINI.md, skills, commands, agents, policies, hooks, keybindings.json and settings.json.

With them come _~/.agents/skills_ and TERM_PROGRAM. CLAUDE_CONFIG_DIR, CODEX_HOME and
GEMINI_CLI_HOME are honoured. Links at those places and right inside them are followed, unless
the link is in the project. Paths into your home or the project become the draft's.

What you change or delete is changed or deleted at the next run. What the agent has changed is
put back, with its version in _~/.replaced_, and its own new files stay. JSON settings are merged
key by key, as the agents keep their state there too. config.toml is replaced only when yours
changes. These stay behind:

- any file with a private key or a well-known token in it;
- in env and headers, any value but a ${VARIABLE}, a path, a plain URL, a small number, a model,
  or a word such as true or debug; and any other setting that looks like a secret;
- a whole MCP server or hook, if its command or URL has a secret;
- settings that choose a login, a provider or the agent's own sandbox.

# KINDS OF PROJECT

Files travel byte for byte as they are on disk, so no filter or line-ending setting touches them.
A linked worktree, SHA-256, reftable, and a repository with no commit are lent as they stand. A bare
repository, or a project that holds your home, is refused.

Submodules and nested repositories
	They are lent as plain files, without history. Changes come back into their working trees.

Git LFS and other filters
	The agent gets the content that you have. What it commits is not filtered, so take that with
	*apply*, and not with *--branch*.

A shallow, partial or sparse one
	The draft lacks what yours does, and that isn't taken for deleted.

A merge or rebase in progress
	The files are lent as they stand, but the draft's git is in no merge.

*apply* can't write in a folder that is on another filesystem than the project's top, and names it
as a conflict.

# GIT CONFIG

These count in your global and system settings and in _.git/config_ itself, but
never in a file of the project that one of those includes. An empty value clears
a list.

*agentdraft.agent*
	The _AGENT_ of a command that names none.

*agentdraft.borrow*, *agentdraft.with*
	Lists of paths for every *run*, from the project's top and from your home.

*agentdraft.publish*
	A list of ports for each *run* without *--publish*. One that is taken is left out.

*agentdraft.setup*
	With *false*, your set-up of the coding agents stays behind.

# LIMITS

A draft's changes are refused if they unpack to more than 1G, add more than
100,000 files, or add more than 32M of file names. *--branch* takes at most 1,000
commits, and *--borrow* and *--with* 250,000 files each.

# EXIT STATUS

0 on success, 1 on failure, and 2 for a wrong argument. Once *run* has lent the
project, its status is the login's, unless it detaches.

# FILES

_$XDG_STATE_HOME/agentdraft_, by default _~/.local/state/agentdraft_
	Your side of each draft: a record, and a git repository that borrows the
	project's objects. _.answers_ there holds the answers about secrets.

_/workspace/drafts_, _/workspace/.agentdraft_
	In the draft's sandbox: the checkout, and its base with the objects that it
	borrows.

_/workspace/.agentdraft-runs_
	In the draft's sandbox: the output and status of its detached runs, until the next
	takes their place.

_.agentdraft-staging_
	At the project's top, while *apply* writes. The next *apply* removes one
	that a kill has left.

_FILE.agentdraft-saved-N_
	A save that came just as *apply* or *run* replaced the file.

# SEE ALSO

*agentctl*(8), *agentsh*(1), *agentsh.conf*(5), *git*(1)
