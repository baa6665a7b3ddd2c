agentsh-mcp(7)

# NAME

agentsh-mcp - the tools that agentsh serves over the Model Context Protocol

# DESCRIPTION

*agentsh --mcp* serves these on standard input and output. A result comes as
_structuredContent_, and as the same JSON in a text block. A refusal is a tool error,
with _isError_, that says what to do instead.

# TOOLS

*read_file* _path_ [_offset_, _length_, _start_line_, _line_count_, _encoding_]
	The content comes first, in a text block of its own: 64 KiB by default and 512 KiB at
	most, and _next_offset_ says where to go on. A range with a NUL or invalid UTF-8 comes as
	base64, or is an error if _encoding_ is utf-8.

*write_file* _path_, _content_ [_encoding_]
	Writes atomically, and makes parent directories.

*edit_file* _path_, _old_text_, _new_text_ [_replace_all_]
	Edits a file of up to 32 MiB, atomically. The text must occur exactly once, unless
	_replace_all_ is set.

*list_directory* [_path_, _offset_, _limit_]
	Sorted by name, with types, sizes and link targets: 500 entries by default, and at most
	5,000 or 256 KiB of names, with _next_offset_.

*search* [_path_, _pattern_, _regex_, _ignore_case_, _glob_, _limit_]
	By content, by name or by both; _regex_ means POSIX extended. It passes over binary
	files, links and the inside of _.git_. There are 100 results by default, and at most 5,000
	or 256 KiB, with _truncated_. It fails after 120 seconds, and counts what is deeper than
	256 directories in _skipped_. A line over 1 MiB is searched in overlapping pieces.

*create_directory* _path_
	Makes parents. The directory may exist.

*move* _source_, _destination_ [_overwrite_]
	Between filesystems it copies, renames the copy into place, and then deletes.

*delete* _path_ [_recursive_]
	Deletes a link, and never its target.

*run_command* _command_ [_directory_, _stdin_, _timeout_seconds_, _max_output_bytes_]
	Runs *agentsh -c*, so *[shell] commands* applies. It is absent under *subprocesses = no*.
	The result has _exit_status_, _stdout_, _stderr_, _timed_out_ and _truncated_, and a status
	other than 0 sets _isError_. Each stream keeps 32 KiB by default and 256 KiB at most, and
	loses its middle beyond that. Bytes that aren't UTF-8 become U+FFFD.

	It has 50 seconds by default, and a day at most. Many clients give up after 60, so raise
	their timeout too. A timeout or a cancellation kills the process group; what has left that
	lives until the sandbox ends. The call returns when the shell ends. A background process
	goes on, but its output pipe closes, so redirect that.

*sandbox_info*, *recent_refusals*
	The same as *agentsh --info --json* and *agentsh --why --json*.

An atomic write makes a new file, owned by the account, and renames it over the old one.
It keeps the mode, the ACL and the user attributes, but other hard links keep the old
content. A file that is granted by itself is a mount point, so it is written in place, and
the result's _atomic_ is false.

# PATHS

A path is absolute, or relative to _/workspace_, for which ~ also stands. It may have 4,095
bytes and 40 links, and must resolve within _/workspace_ or a *read*, *write* or *tmpfs*
grant. That binds the file tools and the _directory_ of *run_command*; a command itself sees
the whole sandbox.

Links and .. work while they stay within those roots, also from one to another. The server
follows each link itself, and then opens the result with *openat2*(2) and no links, so a link
that is swapped in makes the call fail. FIFOs, sockets and devices can be listed, renamed and
deleted, but not read or written.

A name that isn't UTF-8 is listed with U+FFFD and an _error_. Only a command, or a *move* or
*delete* of the directory around it, can reach it.

# PROTOCOL

A client selects version 2026-07-28 in each request's \_meta. With *initialize* it gets
2025-11-25, 2025-06-18, 2025-03-26 or 2024-11-05, and the first of those for any other.
The other methods are *server/discover*, *ping*, *tools/list*, *tools/call* and
*notifications/cancelled*. Batches are accepted under 2025-03-26, the one version that has them.

Calls start in the order in which they arrive, each after the earlier file calls have ended.
Nothing waits for a search or a command, of which 16 run at once. Each call has its own
process, which counts towards *[limits] processes*. A cancelled call gets no reply, but a write
or a move that has begun completes. At the end of input the file calls finish, searches and
commands get 1.5 seconds, and the server exits.

The server goes on after these errors, which carry the request's id if that can be read:

\-32700
	The line isn't one message of strict JSON in UTF-8.

\-32600
	The message has over 8 MiB, 64 levels of nesting or 50,000 tokens.

\-32603
	256 calls, or 64 MiB of requests, are in progress.

# SEE ALSO

*agentsh*(1), *agentsh.conf*(5)
