agentsh-audit(5)

# NAME

agentsh-audit - the records of agentsh's audit log

# SYNOPSIS

_/var/log/agentsh/audit.jsonl_

# DESCRIPTION

The log has one JSON object a line, and only root can read it. Every record has _time_,
in UTC, _event_ and _account_. One that belongs to a single login also has _session_, a
random id that *agentctl status* shows too. One of a draft has its name as _draft_, and
whose it is as _draft_owner_: user-NAME, or ssh. A draft's logins share its gateway, so
the gateway's records have no _session_ there. The agent chooses none of these fields.

The agent's text is in JSON strings. Control characters, DEL and the C1 controls are
escaped, and bytes that aren't UTF-8 become U+FFFD. *jq -r* undoes the escaping, so on a
terminal use *agentctl log*.

The value of an *[environment] secret*, and each word of it from 8 bytes up, is [secret].
That guards against a slip: an agent that encodes or splits the value gets it past.

# EVENTS

## From the keeper and the login program

*session_start*
	_service_ is the PAM service, such as sshd. _user_ and _remote_host_ are the invoking
	user and the client, where the login program names them, and _pid_ is that program
	on the host. _programs_ is true if its programs are recorded, and _chore_ if the
	caller says that it is agentdraft's own plumbing. For the service ssh-draft,
	_entered_from_ is the ssh session in whose place it runs.

*session_end*
	_reason_ is "logout", "stopped", "time limit", "refused", "init died", "keeper died",
	"the volume's server died" or "the login program didn't fork". _milliseconds_ is how
	long it lasted, and _lost_records_ how many of the account's records couldn't be
	written meanwhile, if any. A power cut leaves no such record.

	_exit_status_ is the command's, or 128 plus the signal. For ssh it is that of the
	connection's last command to end, and there is none for forwarding alone or for
	internal-sftp. _cpu_milliseconds_ and _peak_memory_bytes_, the most that any one had
	resident, count the processes that were waited for. A field is missing where it can't
	be known, as when the login program is killed. The peak is also missing when sshd or
	sudo ends before its own fork, and for *sudo -u* on a terminal without agentsh.

*login_refused*
	_service_, and as _reason_ the line that the user saw. If the keeper itself refused,
	also _user_, _remote_host_, _pid_, an _errno_ such as ETIMEDOUT, and as _limit_ any key
	of *[limits]* that was reached.

*unlock*, *lock*
	_type_ is luks or ephemeral, and _backend_ dm-crypt or fuse. A keeper that is killed
	leaves no *lock*.

*unlock_refused*
	_reason_ is why a client's key didn't open the volume.

*workspace_unwritable*
	_cause_ is "bytes", "inodes", "host disk", or "error" for a workspace that has turned
	read-only.

*sandbox_reset*
	A lingering sandbox was ended, since it left no room for a login. _limit_ is memory or
	processes.

*dropped*
	_count_ records of the budget _kind_ were left out; logins stands for the events that
	have none. _cause_ is lost if they were within their budget, but couldn't be written.

## From the kernel

The agent chooses its files' names and its arguments, but can neither forge nor avoid these.

*program*
	_program_ is the file that the kernel loaded, as a path inside; for a script, its
	interpreter. _called_ is the path that exec was given, and _arguments_ are all of
	them. _directory_ is where it started, and _pid_ and _parent_ are the host's numbers.

	_deleted_ is true if the file has no name left; a memfd is /memfd:NAME. _nested_ is true
	in a user namespace of the agent's, where it can mount any file at any path, or for a
	path through such mounts. _truncated_ is true beyond 4096 bytes of arguments, where a
	long first one can push out the others, and for a path beyond 2048 bytes or about 45
	names, which then begins with three dots.

*syscall_refused*
	_syscall_ is its name, or its number if libseccomp has none. _program_ is the caller,
	_action_ deny or kill, and _registers_ the six arguments. _abi_ is x86, x32 or arm, if
	it isn't the machine's own.

*exec_refused*
	With the _action_ deny, _program_ tried to start another under *subprocesses = no*.
	With kill, it was started without agentsh, and isn't in *commands*.

*limit*
	_limit_ is memory, processes or time. _count_ processes were killed, or couldn't start,
	since the last such record.

## From the gateway

*network*
	_host_, _port_, which is 0 for a look-up, and whether that was _allowed_. _address_ is
	a private or denied one that the name led to.

	If allowed, _reason_ is "rule", "not resolved", "SRV look-up" or "TXT look-up". If
	refused, it is "no rule", "denied", "no exact rule" (for those records), "too many
	look-ups", "only the host listens", "private address", "not the host dialled", "bad TLS
	hello", "TLS with the client failed", "bad request" or "too many connections". Under
	*[network] ask* it may be "owner said no", "no answer" or "too many questions".

*answer*
	The owner was asked about _host_ and _port_. _answer_ is yes, always, no, or none if the
	question timed out. _by_ is the account that gave it.

*request*
	_service_, _host_, _port_, _method_, _path_, which has no query and at most 511 bytes,
	_allowed_, and the answer's _status_, or 0 if there was none.

	If allowed, _reason_ is "rule", "abandoned" (its client or gateway ended first),
	"revoked", "no websocket", "probe" (git's, before a large push), "lfs link",
	or why the server wasn't reached. If refused, it is "no rule",
	"denied", "ambiguous", "no key", "not renewed", "lfs upload", "not noted" or "too many requests". For a
	model it may be "hosted", "fetch", "fetch denied", "unreadable", "budget", "run budget",
	"no price" or "no ledger", and _needs_ is the name, host or limit that it turned on.
	For a push or GraphQL it may be "push", "push deletes", "push option", "lfs force",
	"mutation" or "unreadable". Where one is allowed, _needs_ has its refs or mutations, cut
	at 263 bytes.

	A request that costs is recorded once its reply has ended, with _model_, _input_tokens_,
	_output_tokens_, _cache_read_tokens_, _cache_write_tokens_, _cache_write_1h_tokens_,
	_searches_, and _cost_ in US dollars. No count is a part of another. _unpriced_ is true if
	the cost is by the dearest price, and _unmeasured_ if the counts are the most that it
	could use.

*altered*
	For _host_ and _port_, _what_ the gateway took out of a request or an answer, or that it
	gave up on a server or cut a connection. The same is recorded once a minute at most.

*traffic*
	_sent_bytes_ and _received_bytes_ for _host_ and _port_ since the last such record: each
	minute, and when a session ends. A service's are without TLS. Beyond 255 hosts in a
	sandbox, the host is empty.

## From the agent

These have the _source_ inside, and are _truncated_ beyond 4096 bytes.

*command*
	_arguments_ are what agentsh was started with, whether or not it then ran that.

*tool*
	An MCP call: _tool_, and any _path_, _destination_ and _command_. _path_ also stands for
	a source or a directory. _outcome_ is ok, error, cancelled or invalid.

# BUDGETS

What an agent can cause at will is paid for by the byte. Each account has its own
budgets, and logging in again doesn't refill them.

[[ *Kind*
:[ *Events*
:[ *Burst*
:[ *Each second*
|  commands
:  command
:  4 MiB
:  8 KiB
|  syscalls
:  syscall_refused, exec_refused, unlock_refused
:  64 KiB
:  1 KiB
|  network
:  refused network and request, altered
:  512 KiB
:  4 KiB
|  connections
:  allowed network
:  512 KiB
:  4 KiB
|  requests
:  allowed request
:  4 MiB
:  8 KiB
|  programs
:  program
:  64 MiB
:  32 KiB
|  tools
:  tool
:  4 MiB
:  8 KiB
|  traffic
:  traffic
:  512 KiB
:  4 KiB
|  answers
:  answer
:  512 KiB
:  4 KiB
|  limits
:  limit, but for time; workspace_unwritable
:  16 KiB
:  256 bytes

Past a budget, a *dropped* record gives the count each second. Calls are still refused,
and the session that floods waits 2 ms for each. A flood of programs isn't slowed, and
those that outrun the logger are counted too. Logins, logouts, locks and unlocks are
never dropped.

A record that can't be written goes to syslog and is counted, but a *session_end* waits
until it can be. A login whose *session_start* can't be written is refused. If the logger
dies, the record that it was writing may be there twice.

# ROTATION

_/etc/logrotate.d/agentsh_ rotates the log weekly, or at logrotate's first run after it
passes 100 MiB, and keeps 12 files. The loggers need no signal. The reports of *agentctl*
also read the rotated files, numbered or dated, packed by gzip, xz, zstd or bzip2.

# SEE ALSO

*agentctl*(8), *agentsh.conf*(5), *agentsh-gateway*(7)
