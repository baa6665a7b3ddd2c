agentctl(8)

# NAME

agentctl - set up and manage sandboxed agent accounts

# SYNOPSIS

*agentctl* _command_ [_argument_...]

*agentctl* [_command_] *--help*

*agentctl --version*

# DESCRIPTION

An agent is a member of the group *agentsh* in the local _/etc/group_, or an
account whose shell is *agentsh*(1). *add* makes it both, so that it stays an
agent if it loses either. Every PAM login of an agent lands in a sandbox, which
*agentsh.conf*(5) describes. To make the first one:

```
agentctl enable
agentctl add bot --ssh-key bot.pub
agentctl doctor
```

The commands below need root, except *sudoers*, *presets* and *check* _FILE_. Those that
change the set-up run one at a time, and each can be repeated after a failure.
*--json* prints for programs what is otherwise printed for people. A _FILE_ of
*-* is standard input, except for *check*.

# COMMANDS

## enable [--force] [--refresh [FILE]]

Makes the group, the system account *\_agentsh*, the directories under FILES and
a starter policy. Then ends the session stack of every PAM service with:

```
# BEGIN agentsh: confines agent accounts. Keep it last; see agentctl(8).
session [success=2 user_unknown=2 default=ignore] pam_succeed_if.so quiet user notingroup agentsh shell != /usr/bin/agentsh
session [success=1 default=reset]  pam_agentsh.so
session [default=die]              pam_permit.so
# END agentsh
```

Each file is replaced atomically and keeps its owner and mode. Run *enable*
again after installing a service or editing its file: it adds the block, or
moves it back to the end. It also rewrites the block of an earlier version,
which *add* and *doctor* take for none.

A service that only _/usr/lib/pam.d_ defines gets a file in _/etc/pam.d_ that
includes the vendor's. So does one in _/usr/share/pam/pam.d_, if this machine's
libpam is built to read that. A service with no session rules uses those of
_other_, which gets the block. Left aside are the fragments _common-\*_, backup
files and _systemd-user_.

Unless it has *--force* or has run before, it changes nothing on a host where
SELinux is enforcing, or whose PAM services share a _system-auth_ that authselect
writes or that stands in place of Debian's _common-session_.

It checks every stack first, with its includes, and changes nothing if it finds
one of these:

[[ *Found in a session stack*
:[ *Cure*
|  *sufficient* or *done*
:  *optional* or *ok*
|  *requisite* or *die*, if it can fail
:  *required* or *bad*
|  a jump into or over the block
:  a shorter jump
|  a backslash with no line to continue
:  remove it
|  another rule between the marks
:  move it above them

A failing *requisite* is a way round because *sudo*(8) runs the command after
most session errors. Inside a *substack* the first two are harmless, and pass.

*--refresh* is for package managers, and the Debian package runs it by itself.
Before *enable* and after *disable* it does nothing. Otherwise it guards each
service that passes the check, or only _/etc/pam.d/FILE_, and fails naming the
others. It prints only what it changed.

## disable [--force]

Takes out the block, and deletes the files that *enable* wrote in _/etc/pam.d_
unless they have been edited. Accounts, policies, keys and volumes stay.

Without *--force* it refuses while an agent account exists. A removed agent
counts, because *sudo -u* and *runuser* ignore an account's expiry and shell:
only the block keeps them out. Delete it with *userdel*(8), or release it.

## add NAME [--ssh-key FILE] [--use PRESETS] [--for USER] [--inherit]

Makes _NAME_ an agent with the shell *agentsh*(1). Write _accounts/NAME.conf_
first if the workspace is to differ from the site's policy. With *type =
luks* it makes the volume and its key, and never formats over an image. With
*type = directory* it makes the directory if that is missing. It refuses a policy
in which *check* finds a danger.

A new account has a locked password and no subordinate ids. Its home on the host
belongs to root. An existing account keeps its home, keys and password. An
account from a directory service joins the local group; set its shell in that
service. Where systemd is installed, *user@*_UID_*.service* is masked, since it
would run outside the sandbox, and a drop-in keeps *user-runtime-dir@*_UID_*.service*
from stopping between logins. *remove* undoes both for a local account, so
run it before *userdel*(8), or the next account with that uid inherits the mask.

*--ssh-key* adds the public keys in _FILE_, or with *-* on standard input, to
_~/.ssh/authorized_keys_ on the host. Lines may carry the options of *sshd*(8).
They replace every earlier line for the same key, there and in
_authorized_keys2_, so adding a key again with *restrict* restricts it.
Run *add* again to add another key, to let a removed agent back, or to restore
an agent's group or shell.

*--use* puts a *use* line for those presets, separated by commas, at the top of
_accounts/NAME.conf_. It then names any key that is yet to be set, and any program
that is yet to be installed.

With *containers = yes*, as in the preset *containers*, *add* gives the account its
range of ids, and names the packages that the host lacks. Run it again after adding
that line by hand.

*--for* installs the rule that *sudoers --owner* prints, once *visudo*(8) has passed
it, as _/etc/sudoers.d/agentsh-NAME+USER_. _USER_, or with %_GROUP_ a group, can then
use *agentdraft*(1), and see what the agent does. It may be repeated, and earlier rules stay.

*--inherit* takes over what an earlier agent of that name left: its policy, volume,
service keys, ssh keys, crontab, workspace directory and drafts, sudo rules, units and records
in the log. Without it, *add* lists those and changes nothing, until *remove --purge*
has cleared them away. The reports then show _NAME_'s records from the new agent's start;
*log* without a name shows all. An account that was only removed or released keeps what it had,
but needs *--inherit* if *--for* names someone for whom it didn't work before.

It refuses:

- root, an account that shares its uid, and the invoking user;
- an account with sudo rights, or in the group *sudo* or *wheel*;
- an account that has running processes and is not yet an agent;
- a home that is _/_ or lies in _/usr_, _/bin_, _/sbin_, _/lib_, _/lib64_,
  _/etc_, _/run_, _/proc_, _/sys_, _/dev_, _/tmp_ or _/workspace_;
- a new account whose home already exists and is not root's;
- a path to _authorized_keys_ through a link that is not root's alone;
- a broken policy, or a PAM service that is not guarded.

## remove NAME [--release] [--purge [--yes]]

Bars every login, root's *su* and *sudo* included, then ends the sessions. The
account stays in the group, and keeps its volume. So does a member whose account
is gone, since a directory service may only be down: *--release* takes it out.
The sudo rules of *add --for* are deleted.

*userdel -r* leaves a home that belongs to root, and its ssh keys would open the
next account of that name. So in such a home, if the account is local and has it
to itself, *remove* turns the lines of _authorized_keys_ and _authorized_keys2_
into comments. *add* and *--release* turn them back, for this account only.
Always run *remove* before *userdel*(8).

*--release*
	Makes it an ordinary, unconfined account, with its former shell and expiry
	date. One that *add* made gets _/bin/bash_ and its home. Its ssh keys still
	let it in. An account from a directory service stays an agent until its
	shell is changed there.

*--purge*
	Destroys the volume together with its key, and deletes the services' keys, also
	after the account was released or deleted. It asks first, and without a terminal
	needs *--yes*. It moves the policy to _/etc/security/agentsh/former_, and so the
	crontab, unless the account goes on or was a person's. It names any unit or sudo
	rule that was installed by hand. With *type = directory* it names the workspace and its
	drafts, which stay until you delete them.
	Unless the account is or was released, it also deletes _authorized_keys_
	from a home that *add* made, and that home if it holds nothing else.

## presets [--json]

Lists the presets, each with the comment that it begins with. In JSON, *presets*
holds *name*, *summary* and *file*.

## presets add NAME URL...

Writes _presets/NAME.conf_, which allows downloads below each _URL_ and nothing
else. With the _NAME_ *npm*, *pypi* or *go*, it also points that client at the first
_URL_. It refuses a _URL_ with a password or a query, and never replaces a file that
says something else.

## check [NAME|FILE]

Reads a policy as a login would, and holds it against this machine: its grants,
programs, secrets and seccomp profile. _FILE_ stands in for an account's own
file, so a new policy can be tried before it is installed. With no argument it checks
every agent, and every file in _accounts/_.

It starts no sandbox. It fails for what would fail every login, such as a mount
with no place to go, or a filter that lacks calls which every way in needs.

It also fails for each *danger* that the policy doesn't accept, and calls the policy
*unsafe*. Its search goes further than a login's: see DANGERS in *agentsh.conf*(5). The
verdict names the dangers that it found and that are accepted.

It also warns of sockets in a grant, a grant that the account has no right to
use, a service's missing key, calls that some ways in need, keys that have no effect, files in
_accounts/_ that no login reads, and a *[scratch] path* that *add* has yet to
make. So it does of *nested = yes* on a host that withholds user namespaces, and
of refusing a call that this processor lacks. A policy for an account that is not yet an agent is called *unused*.

## explain NAME [--json]

Prints the plan that a login of _NAME_ would carry out, with the file and line
behind each part. The values of secrets are never shown.

With *type = ephemeral* it shows how much of the host's disk the volumes can
take. In JSON, *ephemeral* holds *volumes*, *size* and *total*; null is no bound.

## doctor [NAME] [--json]

Checks the machine, and then _NAME_ or every agent. A *fault* means that an agent
can get round its sandbox or can't log in, and makes the exit status 1. A
*warning* means that something is weaker, won't work or couldn't be checked. Each
comes with its cure. In JSON, *findings* holds *level*, *check*, *account*,
*message* and *cure*.

*kernel*
	Namespaces, seccomp notification, and the system calls of Linux 5.12.

*files*
	Only root can write the programs, policies and PAM files, or read the keys,
	secrets, images and audit log.

*group*
	An account with the shell agentsh, or with the group as its primary one or
	from a directory service, is also listed in the local _/etc/group_. Accounts
	that the directory service doesn't enumerate can't be seen.

*pam*
	What *enable* checks. The block is up to date, and no session rule comes
	after it, even by way of an include: such a rule would run as root inside the
	sandbox. Warns of pam_exec, pam_script, pam_mount, pam_ecryptfs,
	pam_afs_session and pam_krb5, whose close hooks run inside.

*sshd*
	*UsePAM* is yes, by *sshd -T*: in the configuration, and for each running
	sshd that has *-f* or *-o*. An sshd that hasn't reread its file isn't noticed.

*sudo*
	No *!pam_session* in _/etc/sudoers_ or its includes, unless it is bound to
	target accounts that aren't agents. Warns of *log_exit_status*. Defaults
	from LDAP or SSSD aren't read. Where sudo is sudo-rs, this applies to the
	original if that is installed too, and a line that sudo-rs skips is a warning.

*leftovers*
	No deleted agent's home still holds an ssh key. Such an agent is known by its
	files under FILES, so one that has none can't be seen.

*units*
	No systemd service has an agent as its *User=* without *PAMName=*. A template
	is seen only through its loaded instances.

*slurm*
	Where slurmd is installed, it requires the plugin, has *UsePAM* off, no
	_oci.conf_, and a *SlurmUser* other than root. Warns if it doesn't limit jobs by cgroups.

*disk*
	Warns if the images, once full, wouldn't fit on the host's disk. Ephemeral
	volumes aren't counted.

*system*
	Warns of what *enable* needs *--force* for, and of an AppArmor profile that
	keeps curl, gs or qpdf from _/workspace_.

*account*
	It has a uid of its own, the shell agentsh, a usable home, no sudo rights and
	a masked *user@*_UID_*.service*. Warns of a crontab, whose output can't be
	mailed.

*name*
	It wasn't renamed. Policy, volume, key and removal all go by the name, so
	after *usermod -l* the account runs under the site's policy alone, even if it
	had been removed. The former name is one that has such files and no account,
	and that the agent's home, comment or primary group still bears. If none does,
	and *add* never saw the present name, each deleted agent is a suspect. To
	rename an agent, *stop* it, and rename its files under FILES as well.

*policy*, *volume*
	What *check* checks; the image, and the back end in use. Warns where the
	sandbox goes without Landlock under *auto*.

*network*
	Under *mode = allow*, warns if the kernel can't steer connections to the gateway.

*ssh*
	No *internal-sftp* for an account with *commands* or *subprocesses = no*.
	The agent can't write or replace an *AuthorizedKeysFile*, nor can another
	agent through a grant. That a converted account owns its home and keys is only
	a warning, since no sandbox can mount them. *Match* blocks are read as for a
	login from 127.0.0.1.

*processes*
	Every process with the agent's uid is in the PID namespace of one of its
	sandboxes, or in one below that. This finds what never passes through PAM
	(see *pam_agentsh*(8)), but only while it runs.

*login*
	A real login by *runuser*(1), which unlocks the volume and is in the audit
	log like any other. Its namespaces, capabilities, filter, root and cgroup are
	inspected through _/proc_. Unless the account has *commands*, a shell script
	also looks round from inside. A *key = client* volume stays locked, and a
	removed agent must be refused.

## status [NAME] [--json] [--draft DRAFT]

Shows each agent's sessions, processes, memory and workspace, then each live
session. An agent is *active*, *lingering*, *idle* or *removed*; a member of the
group may also have *no account*. A volume is *unlocked*, *locked*, *missing*, or
*new* until a client's first key makes it. The exit status is 1 if a policy is
broken or a keeper doesn't answer. While a draft runs, the sessions have a column
DRAFT, in JSON _draft_.

USED and INODES say how full the volume is, or was when it was last locked. DISK
is what its image and snapshots take on the host.

A session's POLICY is *older*, or in JSON *outdated* is true, if a login now would
get another sandbox. It keeps the old one until it ends, and so does each command
of an ssh *ControlMaster*. *kill* _PID_ ends one session, and *stop* all.

## ps NAME [--json] [--draft DRAFT]

Shows the processes of each session as a tree, with age, CPU time and resident
memory. Each line names the file that the process runs, and then its arguments,
which it can rewrite. A secret's value is shown as [secret], as in the log.
Numbers are the host's, as in the log. What earlier logins
have left in a shared sandbox comes last.

In JSON, each of _sessions_ is as *status* gives it, with _processes_: _pid_,
_parent_, _depth_, _state_, _milliseconds_, _cpu_milliseconds_, _memory_bytes_,
_program_, _arguments_, and _truncated_ if those pass 4096 bytes.
The entry for what was left has only _processes_.

## watch NAME [--json] [--draft DRAFT] [--since TIME] [--session ID] [--event EVENTS]

Prints a line for each record of the agent's as it is written, until it is
interrupted. A refusal is marked REFUSED, and followed by what would allow it, as
*why* works that out. *--since* begins in the past; the options are those of *log*.
With *--json* it prints the records, and a refusal has a _remedy_.

Times are local. On a terminal the agent's text is cut to the width, and refusals
are in colour unless *NO_COLOR* is set.

## summary NAME [--json] [--draft DRAFT] [--brief] [--since TIME] [--session ID] [--pid PID]

Sums up a session on one screen: how long it took, how it ended, its commands,
programs and MCP calls, its hosts and service calls with their bytes, its models'
tokens and cost, what was refused, and the limits that struck. If the log is incomplete, a line *Missing* says
how, and the figures are only lower bounds.

It is the newest session, or the newest whose id begins with _ID_, or whose login
program was process _PID_. With *--since* it is all that the agent has done since
then. *--brief* is the short form with which *agentdraft run* ends. The logins that
agentdraft makes for itself are chores: unless one is asked for by _ID_ or _PID_, it
counts only for what it reached or was refused.

Limits, drops and a shared sandbox's traffic belong to the account, and count for
each session that was open. The bytes of an open session are up to a minute old.

The JSON is not cut. It has a session's _start_ and _end_ records; the totals
_sessions_, _recorded_sessions_ (those with *[audit] programs*), _milliseconds_,
_cpu_milliseconds_ and _peak_memory_bytes_; and the lists _endings_, _commands_,
_programs_, _tools_, _hosts_, _services_, _models_ (with the sums of *usage*), _refusals_, _limits_ and _dropped_, in
which each entry has a _count_. _open_sessions_ have yet to end. _complete_ is false
if _missing_ shows any of these:

[[ _lost_records_
:[ couldn't be written
|  _dropped_records_
:  were over a budget
|  _session_ends_
:  sessions that are over, but whose end isn't in the log
|  _damaged_lines_
:  lines that are no record, as when one was cut short
|  _disk_full_
:  the log's disk is full now, so more may be lost than is counted yet

## usage NAME [--json] [--draft DRAFT] [--since TIME]

Shows the tokens and the estimated cost of the agent's requests to models, by local
day, model and draft, for the last _TIME_, 30d by default. Then it shows what is
used and left of *[limits] spend* and *tokens*. A request that is under way counts
as the most that it can cost. It fails if the ledger is damaged. See *agentsh-gateway*(7).

The JSON has _rows_, each with a _day_, _model_ and _draft_, and their _total_. Both
have _requests_, the counts and the _cost_ of a *request* record, and how many
requests were _unpriced_ and _unmeasured_. _limits_ has each budget's _amount_,
_seconds_, _used_ and _left_.

## log [NAME] [--json] [--draft DRAFT] [-n N] [--follow] [--since TIME] [--session ID] [--event EVENTS]

Prints the audit log, oldest record first, with its rotated and compressed files.
*agentsh-audit*(5) describes the records. *-n* keeps the last _N_. *--follow*, or
*-f*, prints the last 10 and then each new one, across rotations. A line that is
cut short or is no record is skipped, with a warning. *-n* and *--follow* read an
uncompressed file from its end.

*--since* _TIME_
	Keeps the records of the last _TIME_, such as *1h*, or those from a moment on:
	*2026-03-02*, *2026-03-02T09:14*, or *09:14* for the last time that it was.
	That is local time, unless *Z* or an offset such as *+09:00* follows, so any
	time that a report prints can be pasted. One that is yet to come, or that the clocks
	skipped, is an error.
	It reads little more than that part of the log.

*--session* _ID_
	Keeps those of the sessions whose ids begin with _ID_.

*--draft* _DRAFT_
	Keeps those of one draft, such as *shop/fix-1a2b3c*. The project and the digits
	may be left out: *fix* picks every draft that *agentdraft run --name fix* made.
	*status*, *ps*, *watch*, *summary* and *usage* take it too. The figures of the
	whole account, such as its memory and budgets, stay as they are.

*--event* _EVENTS_
	Keeps those events, such as *program,network*. It may be repeated, and
	*agentctl log --help* lists the names.

Records keep their times in UTC. Where *--session* or *--event* hides that some were
lost or dropped, a warning says how many.

Control characters are printed as \\u001b and the like. So, without *--json*, are
characters that are invisible or reorder text, and outside a UTF-8 locale all but
ASCII.

## why NAME [--json] [--since TIME]

Groups what was refused in the last _TIME_, 24h by default, and holds each group
against the policy as it is now:

```
# syscall keyctl: 2 times, last at 2026-03-02 09:14:07 +0000
#   program /usr/bin/keyctl
[syscalls]
allow = keyctl
```

It names the line to add for a system call, a command, a subprocess, a host, a request
or a limit, and any *deny* or *kill* entry to remove. For a refused login or unlock it
gives the reason. Files that the sandbox hides leave no record: see *explain*.
Like *summary*, it says if the log is incomplete, and its JSON has _complete_,
_missing_ and _open_sessions_.

A line for a system call is offered only if the filter that it gives allows the
call. Where no line would help, it says why: for a raw socket (*ping*), a call
that takes a capability, a setuid mode beside a write grant, or a program that
isn't installed. For a 32-bit program the kind is *abi*, and the cure is a
*profile* that admits it.

The agent chose what to ask for, so read each line before you add it. All else in
the output is a comment. No line is made from words that aren't plain, or for a
program named by a path outside _/usr_, _/bin_ and _/sbin_. A command counts as
refused if the present *commands* list doesn't fit it, even if it ran under an
earlier one.

## approve NAME [--json] [--draft DRAFT]

Shows each connection that waits under *[network] ask*, oldest first, and reads a line
for it. It runs until its input ends. While none is running, nothing waits.

*yes*
	Allows that host and port until the sandbox ends, *revoke* takes it back, or
	*ask* no longer has it.

*always*
	Adds them to _accounts/NAME.conf_, as *allow* does. If that fails, the question stays.

*no*
	Refuses them for as long as that sandbox lasts, unless a rule comes to allow them.

On a terminal, what was typed before a question doesn't count. From a file or a pipe,
each line answers the next question. Of several that listen, the first to answer decides.
A sandbox has at most 5 questions open. After 10 that got no yes, it gets one more
each minute. A gateway that is restarted has forgotten its sandbox's answers.

*--draft* hears only that draft; for *-*, the input's first line names it. *--json* prints a line for each _event_: listening;
question, with _id_, _target_, _seconds_ and the _draft_ or _session_; and over, with _id_.
An answer with an _id_ in front, as in *7 yes*, counts for that question alone.

## allow NAME HOST:PORT [--for TIME]

Lets _NAME_ reach that host, also from its running sessions. It adds the line to
_accounts/NAME.conf_, and keeps the rest of that file as it is. It takes out a
*deny* of the same host and port there, and gives an account that has no network
rules *mode = allow*.

With *--for* the file is left alone. The rule holds for new logins too, and ends
with its connections after _TIME_, or when the machine restarts.

## revoke NAME HOST:PORT

Takes out the account's own and timed rules that _HOST_:_PORT_ covers, and cuts
their connections. Where a wider rule, another file or a service would still
allow it, it adds a *deny* line. It also takes back a *yes* from *approve*. It fails if
nothing allowed it.

## allow-push NAME REPOSITORY [--branches PATTERN]

Lets _NAME_ push the branches *agent/\**, or those of _PATTERN_, to one repository, and
open pull requests there, also from its running sessions. _REPOSITORY_ is
_HOST_/_PATH_, or a remote's address in any of git's forms. The agent goes by HTTPS, with
the key of that host's service. It prints each line that it adds to _accounts/NAME.conf_.

Where the host has no service, github.com gets the preset *github*, and any other a
service that reaches only that repository. Pull requests need a service with
*api = graphql* at *api.*_HOST_ or _HOST_. A host with *gitlab* in its name gets the push options
*merge_request.create*, *.draft*, *.target* and *.title* instead.

## revoke-push NAME REPOSITORY

Takes out that repository's *push* lines, and those for its pull requests. Reading stays
as the service's *allow* lines have it.

## reload NAME

Brings the policy's network and service rules to _NAME_'s running sessions, and
cuts what they forbid. It lists the changed keys that wait for a new sandbox.

If a new login would be refused, as for a grant that is missing, then *allow*,
*revoke* and *reload* fail with that reason, and running sessions keep their
rules. So they do while a draft runs with *--spend*, if the new rules would let requests to a model's
provider through uncounted. *stop* ends them in any case.

## secret set|list|delete NAME [SERVICE]

Looks after the keys of _NAME_'s services. _SERVICE_ may be left out if only one
takes a key. A change applies from the next request.

*set* [*--raw*]
	Reads the key from standard input, or on a terminal asks without echo. The policy
	must have a service that reads it. It takes the key out of quotes, _VARIABLE_*=*_KEY_,
	the service's own header, or an _.env_ file that sets one of the service's *env*.
	It refuses another variable, several words, JSON, a placeholder and the like; *--raw*
	stores the line as it is. A key is up to 8 KiB of printable ASCII. After a refusal the
	former key stays.

	For a service with *oauth* or *sigv4* it takes the files that *agentsh.conf*(5) names
	there, as they are. Don't go on using a login that you have stored: see _docs/keys.md_.

*list* [*--json*]
	Shows each *service*, its *file*, and its *state*: *set*, *missing*, *unfit*, or
	*unused* by the policy. A service with a *command* has that state, and the command
	as its *file*. It never shows a key.

*delete*
	Deletes the account's own key. *remove --purge* deletes them all.

## sudoers USER AGENT [--owner]

Prints a rule that lets _USER_, or with %_GROUP_ a group, run *agentsh*(1) as
_AGENT_ without a password, and nothing else. To install it by hand:

```
agentctl sudoers alice bot > /etc/sudoers.d/agentsh-bot
chmod 440 /etc/sudoers.d/agentsh-bot
sudo -u bot agentsh -c 'make test'
```

With *--owner*, and from *add --for*, the rule also allows *status*, *ps*, *watch*,
*summary*, *usage*, *log*, *why* and *explain* for that agent alone. Its name must come first,
as in *sudo agentctl log bot -n 5*. None of these changes anything, or starts a pager.

It allows *approve*, *allow* and *revoke* too, and these call *sudo* themselves if need be.
She can then name only what one line of *[network] ask* covers, and no model's provider, and
can neither add nor take out a *deny*. Someone whom another rule lets run those two commands
with any arguments, as an administrator's does, can go further. If she is also the owner, *sudo*
then asks for her password as that other rule says.

## unit NAME -- COMMAND...

Prints a systemd service that runs _COMMAND_ in _NAME_'s sandbox, with each
argument as given, and starts it again if it fails. See _docs/cluster.md_.

## stop NAME

Ends the agent's sessions, and returns once its volume is locked, also if the
volume was already closing. It fails if that takes more than two minutes, as
when a process on the host holds a file in the volume. The agent can log in
again at once, and *stop* doesn't wait for such a new login. It works on
the keeper of any release. It also forgets the keys that were renewed for it.

## finish-upgrade

Ends each keeper of another release whose account has no process, such as one
that only holds a volume open, and each that is only staying *ready*. It names the accounts that still have sessions.
Until those end, their new logins are refused. The package and *make install*
run it.

## debug NAME on|off

Has the agent's keeper send a line to syslog whenever a session, a sandbox or a
volume changes its state. It applies at once, and lasts until the next boot.

## volume ACTION NAME [ARGUMENT...]

Looks after the agent's encrypted volume. *info*, *snapshot*, *clone* and
*rollback --stop* work while it is in use, and the other actions need it locked.
Each can be run again if it was killed. *agentsh-volume*(5) has the details.

*info* [*--json*]
	Shows the state, the size, the bytes and inodes used, what the image and its
	snapshots take on the host, the cipher, keyslots and snapshots.

*create*
	Makes an empty volume, if the account has none.

*adopt* IMAGE [*--key* FILE] [*--new-key* FILE]
	Takes a copy of a LUKS2 image that *cryptsetup*(8) made.

*check* [*--repair*] [*--yes*] [*--key* FILE]
	Runs *e2fsck*(8). With *--repair* it also makes fixes that may lose files,
	after a snapshot _before-repair-TIME_, which *--yes* leaves out.

*grow* SIZE [*--key* FILE]
	Enlarges the image and its filesystem, also while it is in use, unless root
	lacks CAP_SYS_RESOURCE.

*rotate-key* [*--key* FILE] [*--new-key* FILE]
	Replaces the key in the image and its snapshots. The volume key stays, so a
	copy made earlier, with the old key, still gives it away.

*add-recovery* [*--key* FILE]
	Adds a passphrase, from the terminal or one line of standard input.

*snapshot* [SNAPSHOT] [*--delete*]
	Keeps an encrypted, sparse copy, or deletes one. It needs no key. If the
	volume is in use, its writers pause for a moment, and it prints how long.

*rollback* SNAPSHOT [*--stop*] [*--yes*] [*--key* FILE]
	Replaces the volume with a snapshot. It asks first. Unless the snapshot is
	proven sound, the replaced volume is kept as snapshot *replaced-*_TIME_.
	With *--stop* it ends the sessions once the snapshot has been checked, and no
	login comes in between.

*clone* TO [*--snapshot* SNAPSHOT] [*--key* FILE] [*--new-key* FILE]
	Gives _TO_ a volume with the files of _NAME_'s, or of that snapshot, as its
	own. It has the same size, a key of its own by _TO_'s policy, and a new volume
	key. _TO_ must have no volume, and need not be an account yet: *add* keeps
	the clone. *--key* opens _NAME_'s volume, and *--new-key* is for a _TO_ with
	*key = client*. The files of a container's users become those of _TO_'s
	containers, or _TO_'s own if it has none.

*destroy* [*--yes*]
	Wipes the keyslots, and deletes image, snapshots and key. It asks first.

*--key* gives a key or passphrase that opens the volume now, and *--new-key* the
key for logins from now on. A FILE of - is standard input.

# EXIT STATUS

0 on success, 1 on failure, 2 for a mistake on the command line.

# FILES

_/etc/security/agentsh/agentsh.conf_, _accounts/NAME.conf_
	The policy of the site, and of one account.

_/etc/security/agentsh/presets/NAME.conf_, _/usr/share/agentsh/presets/NAME.conf_
	The site's presets, and the shipped ones.

_/etc/security/agentsh/enabled_
	Exists between *enable* and *disable*.

_/etc/security/agentsh/accounts/NAME.removed_
	While it exists every login is refused. It holds the former expiry date.

_/etc/security/agentsh/accounts/NAME.shell_, _NAME.home_
	For *remove*: the former shell, and the home that *add* made.

_/etc/security/agentsh/accounts/NAME.volume_
	Exists once the account has a volume, so *add* can tell that one is missing.

_/etc/security/agentsh/keys/_, _secrets/_
	Volume keys; and secrets, with an account's service keys in _secrets/NAME/_.

_/etc/security/agentsh/ids_
	The range of ids of each account that has had containers.

_/etc/security/agentsh/former/_
	What *remove --purge* has set aside, and notes on names that an agent once had.

_/var/lib/agentsh/NAME.luks_
	The volume. Beside it may be _NAME.snapshots_, and _NAME.new_ until a client's
	first key.

_/var/lib/agentsh/NAME.ledger_
	What its requests to models have cost.

_/var/log/agentsh/_, _/run/agentsh/_
	The audit log; and the keepers' sockets, the accounts' CAs and their timed rules.

_/etc/logrotate.d/agentsh_
	Rotates the audit log.

# SEE ALSO

*agentsh*(1), *agentsh.conf*(5), *agentsh-audit*(5), *agentsh-volume*(5), *pam_agentsh*(8), *pam.conf*(5)
