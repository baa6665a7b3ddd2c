agentctl(8)

# NAME

agentctl - set up and manage sandboxed agent accounts

# SYNOPSIS

*agentctl* _command_ [_argument_...]

*agentctl* [_command_] *--help*

*agentctl --version*

# DESCRIPTION

An agent is a member of the group *agentsh* in the local _/etc/group_. Every PAM
login of an agent lands in a sandbox, which *agentsh.conf*(5) describes. To make
the first one:

```
agentctl enable
agentctl add bot --ssh-key bot.pub
```

The commands below need root. Those that change the set-up run one at a time,
and each can be repeated after a failure.

# COMMANDS

## enable

Makes the group, the system account *\_agentsh*, the directories under FILES and
a starter policy. Then ends the session stack of every PAM service with:

```
# BEGIN agentsh: confines agent accounts. Keep it last; see agentctl(8).
session [success=2 default=ignore] pam_succeed_if.so quiet user notingroup agentsh
session [success=1 default=reset]  pam_agentsh.so
session requisite                  pam_debug.so open_session=perm_denied
# END agentsh
```

Each file is replaced atomically and keeps its owner and mode. Run *enable*
again after installing a service or editing its file: it adds the block, or
moves it back to the end.

A service that only _/usr/lib/pam.d_ defines gets a file in _/etc/pam.d_ that
includes the vendor's. A service with no session rules uses those of _other_,
which gets the block. Left aside are the fragments _common-\*_, backup files and
_systemd-user_.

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

## disable [--force]

Takes out the block, and deletes the files that *enable* wrote in _/etc/pam.d_
unless they have been edited. Accounts, policies, keys and volumes stay.

Without *--force* it refuses while an agent account exists. A removed agent
counts, because *sudo -u* and *runuser* ignore an account's expiry and shell:
only the block keeps them out. Delete it with *userdel*(8), or release it.

## add NAME [--ssh-key FILE]

Makes _NAME_ an agent with the shell *agentsh*(1). Write _accounts/NAME.conf_
first if the scratch space is to differ from the site's policy. With *type =
luks* it makes the volume and its key, and never formats over an image. With
*type = directory* it makes the directory if that is missing.

A new account has a locked password and no subordinate ids. Its home on the host
belongs to root. An existing account keeps its home, keys and password. An
account from a directory service joins the local group; set its shell in that
service. Where systemd is installed, *user@*_UID_*.service* is masked, since it
would run outside the sandbox.

*--ssh-key* adds the public keys in _FILE_, or with *-* on standard input, to
_~/.ssh/authorized_keys_ on the host. Lines may carry the options of *sshd*(8).
Run *add* again to add another key, or to let a removed agent back.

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
account stays in the group, and keeps its volume.

*--release*
	Makes it an ordinary, unconfined account, with its former shell and expiry
	date. One that *add* made gets _/bin/bash_ and its home. Its ssh keys still
	let it in.

*--purge*
	Destroys the volume together with its key, also after the account was
	released or deleted. It asks first, and without a terminal needs *--yes*.

## stop NAME

Ends the agent's sessions, and returns once its volume is locked. It can log in
again at once.

## volume ACTION NAME

Looks after the agent's encrypted volume. Every action but *info* needs it
locked, and can be run again if it was killed.

*info* [*--json*]
	Shows the state, size, cipher, keyslots and snapshots.

*create*
	Makes an empty volume, if the account has none.

*adopt* IMAGE [*--key* FILE] [*--new-key* FILE]
	Takes a copy of a LUKS2 image that *cryptsetup*(8) made.

*check* [*--repair*] [*--key* FILE]
	Runs *e2fsck*(8). With *--repair* it also makes fixes that may lose files.

*grow* SIZE [*--key* FILE]
	Enlarges the image and its filesystem.

*rotate-key* [*--key* FILE] [*--new-key* FILE]
	Replaces the key in the image and its snapshots. The volume key stays, so a
	copy made earlier, with the old key, still gives it away.

*add-recovery* [*--key* FILE]
	Adds a passphrase, from the terminal or one line of standard input.

*snapshot* [SNAPSHOT] [*--delete*]
	Keeps an encrypted, sparse copy, or deletes one.

*rollback* SNAPSHOT [*--yes*]
	Replaces the volume with a snapshot. It asks first.

*destroy* [*--yes*]
	Wipes the keyslots, and deletes image, snapshots and key. It asks first.

*--key* gives a key or passphrase that opens the volume now, and *--new-key* the
key for logins from now on. A FILE of - is standard input.

# EXIT STATUS

0 on success, 1 on failure, 2 for a mistake on the command line.

# FILES

_/etc/security/agentsh/agentsh.conf_, _accounts/NAME.conf_
	The policy of the site, and of one account.

_/etc/security/agentsh/accounts/NAME.removed_
	While it exists every login is refused. It holds the former expiry date.

_/etc/security/agentsh/accounts/NAME.shell_, _NAME.home_
	For *--release*: the former shell, and the home that *add* made.

_/etc/security/agentsh/keys/_, _secrets/_
	Volume keys, and secrets that policies name.

_/var/lib/agentsh/NAME.luks_
	The volume.

_/var/log/agentsh/_, _/run/agentsh/_
	The audit log, and the keepers' sockets.

# SEE ALSO

*agentsh*(1), *agentsh.conf*(5), *pam_agentsh*(8), *pam.conf*(5)
