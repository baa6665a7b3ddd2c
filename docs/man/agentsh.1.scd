agentsh(1)

# NAME

agentsh - the login shell of a sandboxed agent account

# SYNOPSIS

*agentsh* [*-l*] [*-c* _COMMAND_] [_ARGUMENT_...]++
*agentsh --info* [*--json*]++
*agentsh --why* [*--json*]++
*agentsh --mcp*++
*agentsh --draft* _NAME_ [*--chore*] [_ARGUMENT_...]

# DESCRIPTION

*pam_agentsh*(8) puts a login in its sandbox before any shell starts. agentsh
then replaces the environment with what the policy allows, reports the command to
the audit log, and hands over to the real shell with the same arguments. An
interactive login first gets a summary of the sandbox, on standard error.

It refuses to run outside a sandbox. It takes both a file that root wrote and an
answer from the account's keeper, which comes through the seccomp filter.

# RESTRICTED ACCOUNTS

With *commands* or *subprocesses = no* in *agentsh.conf*(5), no real shell
starts. agentsh splits the command into words, honouring single quotes, double
quotes and backslashes, and runs it if it is allowed. Nothing is expanded. An
unquoted *; & | < > ( )* or newline, and *$* or *`* outside single quotes, is an
error.

Without *-c* it reads one command a line, at a plain prompt if there is a
terminal. *cd* and *exit* are built in.

# OPTIONS

*--info* [*--json*]
	Prints what this sandbox may write, read and reach, and its limits. The JSON
	has _account_, _workspace_, _grants_, _network_, _commands_, _subprocesses_,
	_nested_, _linger_seconds_ and _limits_, in which null is no limit.

*--draft* _NAME_ [*--chore*] [_ARGUMENT_...]
	As the command of *ssh*, runs agentsh with the other arguments in that draft's
	sandbox: see DRAFTS in *pam_agentsh*(8). No shell reads this command, so it has
	the words of a restricted account's. It is refused on a connection that has run
	anything else.

*--why* [*--json*]
	Prints what was refused to this account in the last hour, at most the latest 20
	kinds, each with the line that an administrator would add. It is the output of
	*agentctl why*, without failed logins and unlocks. No list of *commands* has to
	allow it.

*--mcp*
	Serves file and command tools over the Model Context Protocol, on standard
	input and output. See *agentsh-mcp*(7).

*--draft-side*
	Answers *agentdraft*(1), for which alone it is meant. A list of *commands* must
	allow *git*.

*-c unlock*
	With *key = client*, opens the volume with the key on standard input, which
	has 32 to 4096 bytes; the first time, it makes the volume. This is what *ssh*
	_NAME_@_HOST_ *unlock <* _KEY_ runs. Until then agentsh refuses all else.

*--help*, *--version*
	Print the usage and the version.

# EXIT STATUS

That of the command, or: 126 if agentsh refused it; 127 if it isn't installed; 1
if *unlock* failed; 2 for a wrong option.

# ENVIRONMENT

*AGENTSH* is 1 in a sandbox. It is a hint, not proof. *SHELL* is the real shell,
or agentsh on a restricted account.

# SEE ALSO

*agentsh.conf*(5), *agentctl*(8), *pam_agentsh*(8)
