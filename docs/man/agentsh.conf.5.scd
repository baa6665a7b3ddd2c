agentsh.conf(5)

# NAME

agentsh.conf - the policy of an agent's sandbox

# SYNOPSIS

_/usr/share/agentsh/defaults.conf_++
_/etc/security/agentsh/agentsh.conf_++
_/etc/security/agentsh/accounts/NAME.conf_

# DESCRIPTION

The three files are read in that order at every login. *agentctl reload* brings
network and service rules to running sessions too. The last two are optional. Only root may be able to write them, the
directories above them, or those that a link on the way leads through. The same
goes for a secret, a profile and a key command. Any fault refuses the login, and names the file, the
line and the cause. *agentctl check* finds faults beforehand, and *agentctl
explain* shows the result. Examples are in _/usr/share/agentsh/examples_.

# SYNTAX

The files are INI: *[section]* lines, and *key = value* lines.

- A later line replaces a single value, and adds to a list. *key =* empties a
  list. An empty list allows nothing.
- Commas or spaces also separate names and hosts. They never split a path,
  *commands*, *set* or *secret*: repeat the key instead. Only commas separate a
  service's rules.
- A comment begins with *;* or *#*, at the start of a line or after white space.
  On an *allow* or *deny* line, a *;* before what reads as another rule is an error.
  Quote a value that contains one.
- Case doesn't matter in sections, keys and keywords. Indentation, CRLF and a
  byte-order mark are ignored.
- Yes is *yes*, *true*, *on* or *1*; no is *no*, *false*, *off* or *0*.
- Sizes take *K*, *M*, *G* or *T*, all powers of 1024: *4G*, *4g*, *4GB* and
  *4GiB* are the same. Times need a unit: *90s*, *10m*, *1h30m*, *2d*, *1w*.
- Paths are absolute. In paths and commands, *%u* is the account's name and *%%*
  is a percent sign.

A file may have 1 MiB and 4096 values, and a line 16 KiB.

# [policy]

*use* = _NAME_
	A list of presets, each read at this point: _NAME.conf_ from
	_/etc/security/agentsh/presets_, or else from _/usr/share/agentsh/presets_. A
	preset is a policy file like any other, and may use others. Each is read once. One
	that has network rules or a service turns on *mode = allow*, unless the policy
	sets *mode*. *agentctl presets* lists them, and _docs/agents.md_ describes them.

*accept* = _DANGER_
	A list of dangers, by the names under *DANGERS*, that this policy is meant to
	have. Each name accepts every danger of its kind, later ones too.

# [filesystem]

Without grants, the agent sees the host's _/usr_, read-only; a few files in
_/etc_; its own _/proc_, _/dev_ and _/tmp_; and _/workspace_, which is its home.
Every mount is nosuid, and every grant nodev. The usual file permissions apply
inside a grant too.

*read* = _HOST_[:_INSIDE_][*:noexec*][*:mapped*]
	A file or directory of the host, read-only, along with any mounts below it.
	_INSIDE_ is _HOST_ unless given. A list. Read-only doesn't stop connecting
	to a socket or writing to a FIFO.

*write* = _HOST_[:_INSIDE_][*:noexec*][*:mapped*]
	The same, writable. A list. See SETUID FILES for what this costs. A grant adds
	no rights: the account needs them on the host, by owner, group or ACL, unless
	the grant is mapped; see MAPPED GRANTS.

	Whoever can change a _.git_ runs programs as anyone who uses git there: that is
	the danger *git-hooks*.
	Covering only its _hooks_ and _config_ doesn't hold, since the agent can rename
	_.git_. Hiding all of it under a *tmpfs* leaves the danger where the repository has
	a hook, or a setting such as *core.hooksPath* or an include that leads into the
	grant, and the agent can still make a repository in a subdirectory. Lend the
	project with *agentdraft*(1) instead, or grant it with *read*.

*tmpfs* = _INSIDE_[*:size=*_SIZE_][*:noexec*]
	An empty directory in memory, by default of the size of *[limits] tmp*. A
	list.

*etc* = _NAME_
	A name or glob below the host's _/etc_ to lend, read-only, if it exists. A
	list; the defaults hold what compilers, Python, Java and TLS need.
	With them come copies of the settings of git, pip, PHP and other tools, less
	any secret or proxy: see SETTINGS. *agentctl check* says what was withheld. A name given here
	is lent as it is. "*etc* =" leaves out the defaults and the copies.

*program* = _NAME_
	A list of programs that the agent needs. If one is installed in _/opt/DIRECTORY_,
	with itself in a _bin_ there that only root can change, or a link in _/usr/local/bin_ or _/usr/bin_, that directory
	is lent read-only and its _bin_ is put on PATH. *agentctl check* warns of one that
	is missing.

*device* = _PATH_
	A character device below _/dev_, or a glob. A list. The agent needs no group to
	open it. A missing device refuses the
	login; a glob that fits none is a warning from *agentctl check*. Disks, memory and
	terminals are refused, and so is a device whose driver isn't loaded. Any other
	driver is kernel code that the agent then reaches.

*root* = _DIRECTORY_
	An unpacked image, as *docker export* or *mmdebstrap*(1) makes. Its _/usr_, _/bin_,
	_/sbin_, _/lib\*_ and _/opt_, and its files for *etc*, take the place of the host's.
	It needs no glibc, but must have the *[shell] program*. The login program is
	still root when it enters, so only root may be able to change anything in the image.
	Each login searches it for that, and has 10 seconds to.

*landlock* = *auto* | *required* | *off*
	Landlock repeats the mounts' rules as a second wall, which also covers host
	files reached through an inherited fd. It needs Linux 5.19. *auto*, the
	default, goes without it on a kernel that lacks it; *required* refuses the
	login there.

A grant is refused if it, or a mount below it, is unsafe. A bind mount of
something deeper inside a protected directory isn't recognised. Unsafe means that:

- its source passes through a directory that an agent can write, or a symbolic
  link that root doesn't own;
- it would expose the keys, secrets, images, audit log or _/run/agentsh_, the
  account's home on the host, the host's _/proc_, or is a device;
- it is writable and overlaps the policy, any agent's home on the host, or the
  host's _/etc_, _/usr_, _/run_, _/boot_ or _/var/spool/cron_;
- it would appear in _/usr_, _/etc_, _/run_ or _/var/run_ inside, unless it is
  read-only, root's or a socket, and holds nothing that any agent owns or can write; or it
  would be writable and overlap _/var/log_, _/var/run_ or _/var/mail_ inside: the
  login program uses those as root. Each new sandbox searches such a grant, so a
  large tree is quicker under _/opt_.

A grant that lies inside a *write* grant needs a mount point on the host. One that
agentsh has to make is deleted, if it is still empty, once no account that uses
it has a sandbox or an unlocked volume.

## SETTINGS

The copies in _/etc_ are of the host's, or under *root* the image's. An edit reaches the next
new sandbox. They are:

claude-code, codex, gemini-cli, gitconfig, gitconfig.d, gitattributes, gitignore,
mercurial, subversion, tigrc, pip.conf, xdg/pip, uv, conda, npmrc, gemrc,
php/\*/cli, php/\*/mods-available, php.ini, php.d, perl, R, maven, ghc,
ocamlfind.conf, ocamlfind.conf.d, erlang, luarocks, ld.so.conf, ld.so.conf.d,
dpkg/origins, dpkg/dpkg.cfg\*, dpkg/buildflags.conf, dpkg/shlibs.\*, ccache.conf,
bazel.bazelrc, gdb, gprofng.rc, ansible/ansible.cfg, shells, zsh, vim, vimrc,
nanorc, emacs, tmux.conf, screenrc, bash_completion, texmf/web2c, ImageMagick-\*,
ghostscript, papersize, xml, matplotlibrc, magic, magic.mime, mailcap,
chromium/policies, wgetrc, postgresql-common/user_clusters, odbcinst.ini, gai.conf,
host.conf, networks, rpc, locale.alias, lsb-release, crypto-policies/back-ends.

Of the default *etc* names, _maven_ is copied too, and
_profile_ and _bash.bashrc_ are withheld if they show a secret. Left out are:

- the user and password in a URL;
- a setting named like a password, token, key or header, a URL with a query, or a word that
  looks like a token;
- a proxy, except under *mode = host*;
- a credential helper, or a file of certificates outside _/etc/ssl/certs_ and _/usr_;
- the whole file, if it has a private key, or has any of those and isn't INI, TOML, JSON or
  Maven's settings;
- a file that not every account may read, or that others than root can change;
- a binary file, one over 256K, a link out of _/etc_, _/opt_ and _/usr_, and whatever follows
  the 600th file.

## FACTS ABOUT THE MACHINE

A grant at, above or below one of these places replaces it.

- _/sys/fs/cgroup_ is the account's own cgroup, read-only, so that Java and others see its limits.
- _/sys/devices/system/cpu_, _/sys/devices/system/node_ and _/sys/kernel/mm_ are the host's,
  read-only. So are _dpkg_, _gems_, _ghc_ and _texmf_ in _/var/lib_, and _/var/cache/fontconfig_.
- _/sys/block_ and the other lists of devices are empty.
- _/etc/machine-id_ is a keyed hash of the account's name. It lasts as long as the host's, and
  doesn't reveal that.
- XDG_RUNTIME_DIR holds up to 64M of the sandbox's own.
- What packages' _tmpfiles.d_ make below _/run_ is empty, and the sandbox's own. It is writable if
  every account of the host may write it, and missing if they can't enter it or it is systemd's.
- _/var/run_, _/run/lock_, _/var/lock_ and _/run/shm_ lead to the sandbox's _/run_, _/tmp_ and _/dev/shm_.

## MAPPED GRANTS

In a grant with *:mapped*, the files of the user and group that own _HOST_ appear
as the agent's, and what the agent makes belongs to them. Other files keep only the rights
that everyone has. _HOST_ can't belong to root or root's group. The filesystem must
support id-mapped mounts, as ext4, XFS and Btrfs do and NFS doesn't.

With a mapped *write* grant, *nested = yes* is refused and io_uring stays off,
since either could make a setuid file of the owner's. The agent can still change
one that is there already, which is the danger *setuid-files*.

## SETUID FILES

The host may honour a setuid bit that the sandbox ignores. So an account with a
*write* grant, or with *type = directory*, can't set the setuid or setgid bit on
anything, anywhere. Other accounts are not affected. The cost:

- *chmod*(2), *open*(2), *mknod*(2) and their variants fail with EPERM for such a
  mode. A filter can't tell a directory from a file, so this stops *chmod g+s*,
  *git init --shared*, and *chmod* or *cp -a* on a directory that has the bit
  already. New files still inherit a setgid directory's group.
- *openat2*(2), whose mode a filter can't see, gives ENOSYS. Programs then use
  *openat*.

*nested = yes*, and a filter that allows io_uring, are ways round this, and so the
danger *setuid-files*. Accept it only where the host mounts all that the agent writes
nosuid. *agentctl check* warns of a grant that is a setgid directory.

# [scratch]

*type* = *luks* | *ephemeral* | *tmpfs* | *directory*
	What _/workspace_ is. *luks*, the default, is an encrypted volume that lasts.
	*ephemeral* is a fresh encrypted volume for each sandbox, up to *[limits]
	volumes*, and *tmpfs* fresh memory. *directory* is the host directory *path*, unencrypted.

*size* = _SIZE_
	4G by default. For *luks* it applies when the volume is made; see *agentctl
	volume grow*.

*path* = _DIRECTORY_
	For *type = directory*. It is checked like a *write* grant.

*key* = *file* | *command* | *client*
	Where the key of a *luks* volume comes from: _/etc/security/agentsh/keys/NAME.key_
	(the default), the output of *command*, or *ssh* _NAME_@_HOST_ *unlock <* _KEY_.

*command* = _PROGRAM_ [_ARGUMENT_...]
	For *key = command*. It must be root's, runs as root, and has 10 seconds.
	*agentctl check* and *doctor* hold the paths in its arguments and its #! line to
	the same rule. They don't read the body of a script.

*backend* = *auto* | *dm-crypt* | *fuse*
	*auto*, the default, takes dm-crypt where the kernel has it, and otherwise
	the user-space server. The image is the same.

*hold* = _TIME_
	How long the volume stays unlocked after the last sandbox ends. 0 by default,
	and 10m with *key = client*. Meanwhile, logins are much faster.

*reclaim* = *auto* | *yes* | *no*
	Whether a *luks* volume gives the space of deleted files back to the host, by
	holes in its image. Those show which blocks are free. *auto*, the default, does
	so unless the image's whole size is allocated, as *fallocate*(1) leaves it.

# [network]

*mode* = *none* | *allow* | *host*
	*none*, the default, gives only the sandbox's own loopback. *allow* adds a
	gateway to the allowed hosts and the services. *host* shares the host's network,
	with every service on its loopback.

*allow* = _HOST_:_PORT_ | \*._SUFFIX_:_PORT_
	A list. The port is required, and may be \*, as may the name. No wildcard matches
	an address, and a name that resolves to a private address also needs a rule for
	that address, or *private*. A rule for *localhost* shows that port of the host on the
	sandbox's loopback.

*deny* = _HOST_:_PORT_ | \*._SUFFIX_:_PORT_
	A list, which beats *allow* and every service. An address here also refuses
	the names that lead to it.

*ask* = _HOST_:_PORT_ | \*._SUFFIX_:_PORT_
	A list of what the agent's owner may allow. A connection there that no rule speaks
	of waits for her answer: see *approve* in *agentctl*(8). *deny*, private addresses
	and the hosts of models' providers stay shut. The preset *ask* is \*:443.

*ask_except* = _HOST_:_PORT_ | \*._SUFFIX_:_PORT_
	A list of what is refused without a question. The owner may still *allow* it.

*ask_timeout* = _TIME_
	How long a question waits: 2m by default, and at most 1h.

*private* = _ADDRESS_/_BITS_
	A list of private ranges to which allowed names may lead. It allows no address
	by itself.

*upstream* = *http://*_HOST_:_PORT_
	A proxy to send allowed connections through. It resolves the names, so refusing
	private addresses becomes its job.

*upstream_credentials* = _FILE_
	Holds _USER_:_PASSWORD_ for that proxy. Only root may be able to read it.

# [service NAME]

An HTTP API whose requests the gateway judges one by one, and to which it adds
a key that the agent never holds. It needs *mode = allow*, and no *allow* line.
There may be 64, each named with letters, digits, \_ and -. A later section of
the same name adds to an earlier one. *agentsh-gateway*(7) has the details.

*url* = _URL_
	A list of *https://*_HOST_[:_PORT_]. *http://* is only for the host's loopback
	and private addresses. Emptying it switches the service off.

*header* = _NAME_: _VALUE_
	Sends the key in this header, in place of %s, as in *Authorization: Bearer %s*.

*basic* = _USER_
	Sends it as that user's password instead, as git wants. With neither, the
	service has no key. The agent's own credentials are removed in any case, but
	without a key, a GET or HEAD keeps the parameter *token*, for signed links. For
	a container registry, name the host that issues its tokens in *url* too.

*key* = _FILE_
	Only root may be able to read it. By default it is _secrets/ACCOUNT/NAME_, which
	*agentctl secret set* writes, in _/etc/security/agentsh_. Accounts share a key only
	where this line names the same file.

*command* = _PROGRAM_ [_ARGUMENT_...]
	Prints the key, and takes the place of *key*. It runs when a request that the
	rules allow needs it, once however many wait, in _/_, without a shell, and for 30
	seconds at most. What it prints on standard error is dropped. As with a volume's
	key command, only root may be able to change the program, or a file that the line
	names. Services with the same three lines share its answer.

*user* = _NAME_
	Who runs *command*, with her groups, *HOME* and session bus. It is required, and
	can't be an agent.

*lifetime* = _TIME_
	How long the answer is kept, across logins: 5m by default. A 401 from the server
	or *agentctl stop* ends that early. After a 401 the request is sent once more, if
	there is a new key and its body is at most 16 MiB. Such early renewals, and those
	after a failure, are limited to six at once, and then one in 10 seconds.
	A key that says when it expires is renewed a minute before, or after *lifetime*
	if that is set and comes sooner.

*oauth* = _URL_
	The stored key is then a login: a refresh token, or the file that Codex, Gemini
	CLI or gcloud keeps one in. This token endpoint turns it into the access token that
	*header* sends, which is kept and renewed as a command's key is. The next refresh token
	replaces the last in the same file, so that must be writable. The agent gets no
	way to the endpoint; the renewal goes through *upstream*, if that is set. *command*
	takes the place of this too.

*oauth_client* = _ID_ [_SECRET_]
	The client that the login was issued to, unless the stored login has a
	*client_id*. A policy is no place for a secret that the client doesn't publish:
	store that as JSON, with *refresh_token*, *client_id* and *client_secret*.

*sigv4* = _SERVICE_ [_REGION_]
	Signs each request for that service of AWS, in place of *header*. The region is by
	default the one in the host's name, or else us-east-1. The key, stored or printed by
	*command*, is _ID_:_SECRET_[:_TOKEN_], a credentials file, the console's CSV,
	or the JSON or variables of *aws configure export-credentials*. A body is held until
	it is whole, and may have 64 MiB. S3's stream, at any size, unless the client signs
	each chunk, and S3 copies only an object that the agent may GET. An *X-Amzn-ErrorType* that says that the credentials are expired or
	unknown counts as a 401 does; S3 sends none. What a call returns is passed on, so
	don't allow one that returns credentials, such as STS's *AssumeRole*.

*env* = _VARIABLE_
	A list. Each gets a stand-in, so that a client which wants a key starts.

*allow*, *deny* = _METHOD_ _PATH_
	Lists, such as *POST /v1/\*, GET /status*. A \* is any method, or any part of a
	path. The query isn't seen. *allow* is every request until a line names one, and
	*deny* beats it. There is no other wildcard: *{id}*, *:id*, a regular expression or an
	unknown method is an error. Write such a character itself as %XX, as in *%3Aid*.
	A path that servers read in several ways, as one with %2F, must be allowed in
	each. Git LFS may upload only where git may push.

*api* = *auto* | *anthropic* | *openai* | *gemini* | *graphql* | *none*
	Whose API this is. The gateway then reads each request's body before it sends
	any of it, refuses what would have the provider reach other hosts, and counts
	what the request costs. *auto*, the default, knows those three providers' own
	hosts.

	*graphql* allows queries, and of mutations only those that *mutation* names. With
	no *allow* line, it allows GET, and POST to a path that ends in *graphql*.

*mutation* = _NAME_ [/_OWNER_/_REPOSITORY_]
	A list of the fields that a GraphQL mutation may have at its top. A \* is any text.
	At GitHub, these can be kept to one repository: *createPullRequest*,
	*updatePullRequest*, *closePullRequest*, *reopenPullRequest*, *requestReviews*,
	*markPullRequestReadyForReview*, *convertPullRequestToDraft*, *createIssue*,
	*updateIssue*, *closeIssue*, *reopenIssue*, *addComment*, *addLabelsToLabelable* and
	*removeLabelsFromLabelable*.

*push* = /_REPOSITORY_ _REF_...
	A list, one to a line, such as */alice/shop refs/heads/agent/\**. git may fetch from
	that repository, with or without *.git*, push those refs and their LFS objects to
	it, and delete none. A \* in _REF_ is any text. The service then takes no other
	push, whatever *allow* says, and with no *allow* line nothing else but GET.
	See agentsh-gateway(7).

*push_option* = _NAME_[=_VALUE_]
	A list of what *git push -o* may send with those pushes. A \* is any text, and a
	_NAME_ alone takes any value.

*hosted* = _NAME_
	A list of what the provider may do for the agent: *web_search*, *url*, *mcp*,
	*web_fetch*, *code_execution* and *stored*. Whatever it would reach must also
	be within the agent's own reach, but it may follow a redirect from there. The
	name of a type or field that the gateway doesn't know allows that, and a path
	such as */v1/files* lets that call pass unread and uncounted. A \* is any text.

*price* = _MODEL_ *input=*_DOLLARS_ *output=*_DOLLARS_ [_NAME_*=*_VALUE_...]
	A list, one to a line, of US dollars for a million tokens. A \* in _MODEL_ is
	any text, and a date at the end of a model's name is ignored. The last line
	that fits counts; with none, each kind of token costs the most that any line
	asks. The other names are *cache_read*, *cache_write* and *cache_write_1h* (by
	default 1, 1.25 and 2 times *input*); *search*, for a thousand searches (10);
	*fast*, the factor for the fast or priority tier; *above*, which keeps the line
	to prompts of more tokens than that; and *date*, the day of the price list.

# [syscalls]

The first of these that covers a call decides: *kill*, *deny*, the floor,
*allow*, the profile. The floor refuses terminal injection (TIOCSTI, TIOCLINUX)
and, unless *nested* is on, mounts and namespaces; see also SETUID FILES.
*clone3*, and any call newer than all that the profile names, gives ENOSYS, so
that programs fall back to an older one. A 32-bit program is killed, and told
why, unless the profile admits its ABI.

*profile* = *default* | _FILE_
	The default is an allow-list for ordinary work, on the native ABI only. _FILE_
	is a Docker or OCI seccomp profile, read as Docker would for a container
	without capabilities. Unlike Docker, an unknown key in it is an error, and
	SCMP_ACT_NOTIFY isn't supported. An unknown call is skipped, unless it is a near
	miss of a known one that would then be allowed. A profile may have 1 MiB, 4096
	names and 512 argument tests.

*deny*, *kill*, *allow* = _NAME_
	Lists of system calls. A denied one fails with EPERM. A killed one ends the
	process with SIGSYS, or with SIGKILL if it handles that. Name every variant:
	*deny = mkdir* leaves *mkdirat*.

*subprocesses* = *yes* | *no*
	With *no*, the one requested program starts and can start no other. Threads
	and *fork* work. agentsh then splits commands itself, as with *commands*. A
	script needs its interpreter's full path, since _/usr/bin/env_ would be the
	one program.

*nested* = *yes* | *no*
	*yes* lets the agent make user namespaces and mounts, as bubblewrap needs. It
	still sees nothing more of the host. This gives up Landlock and the covers on
	_/proc/sys_, _/proc/keys_ and _/proc/cmdline_, lets the agent mount without
	*noexec*, and exposes kernel code that otherwise only root reaches.

*containers* = *yes* | *no*
	*yes*, as in the preset *containers*, lets the agent run Debian's rootless
	Podman, also as *docker* and *docker compose*. It gives up all that *nested*
	does, and opens _/dev/net/tun_ and netfilter's netlink. It can't go with a *write*
	grant, *type = directory* or *root*. See _docs/containers.md_.

	*agentctl add* gives the account 65,536 ids for its containers' users, and notes
	them in _/etc/security/agentsh/ids_, in the format of *subuid*(5). A name keeps its
	range for good, and there are 2,046. A login is refused if _/etc/passwd_,
	_/etc/group_, _/etc/subuid_ or _/etc/subgid_ gives one of them to another. No directory
	service is asked, so keep its ids out of 2013265920 to 2147352575. Copy the
	account's line along with a volume that moves to another host.

The filter also binds the login program, which has yet to become the account and
start the command. Its own code, and nothing that it starts, may therefore make
these calls whatever the policy says:

	setuid setreuid setresuid setgid setregid setresgid setgroups keyctl prctl
	prlimit64 clone fork vfork wait4 kill setsid setpgid chdir umask pipe2 dup2 dup3
	socket socketpair bind listen accept connect sendto sendmsg recvfrom recvmsg

and, while it is still root, chown, fchown, chmod, fchmod, ioctl, setpriority and
getrusage.
Refusing another call that it needs makes the login fail.

# [shell]

*program* = _PATH_
	The shell that agentsh hands over to. _/bin/bash_ by default.

*commands* = _PROGRAM_ [_ARGUMENT_...]
	A list of what a request may start. The default is \*, anything; naming a
	command replaces it. A bare name is looked up on the system's path, never the
	agent's. Any _ARGUMENT_ must come first in the request, and more may follow.
	agentsh then splits a command into words itself, with shell quoting but no
	expansion, operator or redirection, and exits 126 on a refusal. A program
	started without agentsh, as by *sudo -u*, is killed before its first
	instruction unless it is listed.

*mcp* = *yes* | *no*
	Whether *agentsh --mcp* is available. Its file tools work whatever *commands*
	says. So the default is *no* where *commands* is a list and the policy lends
	the host's files, by a grant or as its workspace, and otherwise *yes*.

*commands* governs only the first program, whose children are free. Neither it
nor *subprocesses* restrains an interpreter, or any program that can be talked
into running code: allowing *python3* or plain *git* allows everything that the
sandbox does. sshd's *internal-sftp* starts no program, so neither stops it.

# [environment]

The agent gets HOME, PATH, USER, LOGNAME, SHELL, AGENTSH=1, XDG_RUNTIME_DIR, LANG
(C.UTF-8 unless passed), and what these lists add, up to 96 KiB in all.

*pass* = _NAME_
	A name or glob to keep from the caller. The defaults keep the terminal's type,
	the locale, the time zone and ssh's own variables.

*set* = _NAME_=_VALUE_
	PATH, LD\_\* and the like are set only by agentsh, never in a process that is
	still root. A PATH set here also holds in a login shell, after _/etc/profile_.

*path* = _DIRECTORY_
	A list of directories inside the sandbox, put in front of PATH in that order,
	in a login shell too. Under *sudo -u* and *runuser -u*, only a login shell has them.

*secret* = _NAME_=_FILE_
	The value is the contents of _FILE_, less the final line break. Only root may
	be able to read it. The value appears in no log, argument or *explain* output.
	Where the agent puts it in a command, the audit log has *[secret]* instead.
	The agent holds it: for the key of an HTTP API, use a service.

# [limits]

All of an account's logins share one allowance. Each limit but *tmp* can be
*unlimited*. When one strikes, the account's sessions are told on standard
error. They work on cgroup v2 and v1; a finite limit whose controller the host
lacks refuses the login.

*memory* = _SIZE_
	4G by default, with no swap beyond it where the kernel accounts for swap. Files in a tmpfs count.

*processes* = _COUNT_
	1024 by default. Threads and the login programs count.

*cpu* = _PERCENT_%
	200% is two cores. Unlimited by default.

*time* = _TIME_
	Ends each login after this long. Unlimited by default.

*sessions* = _COUNT_
	Logins at once; 256 by default.

*volumes* = _COUNT_
	With *type = ephemeral*, logins at once, since each takes up to *size* of the
	host's disk and, without dm-crypt, a server of about 13 MB. 16 by default, or
	*sessions* where a policy sets that. *agentctl explain* shows the total.

*tmp* = _SIZE_
	The size of each of a sandbox's _/tmp_, _/var/tmp_ and _/dev/shm_. 1G by
	default. A draft's _/tmp_ and _/var/tmp_ are on the volume instead, within its size.

*spend* = _DOLLARS_/_TIME_
	What the account's requests to models may cost in any such period, in US
	dollars: *20/1d*. Minutes are *min* here, as *m* could be taken for months.
	Unlimited by default. It holds across sandboxes and reboots,
	a session is told at 80%, and *agentctl reload* brings a change to running
	ones. Only a service with an *api* is counted. _docs/models.md_ says how far it
	can be overshot.

*tokens* = _COUNT_/_TIME_
	The same for their tokens, of all kinds together: *5M/1d*. Here k, M and G are
	powers of 1,000.

# [session]

*directory* = *home* | *caller* | _PATH_
	Where a login starts: at home, which is the default, or in _PATH_ inside the
	sandbox. If it can't be entered, the login says so and starts at home. *caller*
	is where the caller of *su* or *sudo* stood, if a grant shows that place, and
	otherwise home.

*linger* = _TIME_
	With 0, the default, each login has its own sandbox, which ends with it. Above
	0, the account's logins share one, which outlives the last by this long, or
	until *agentctl stop*. After any change to the policy, or once a grant's source
	has been replaced, the next login gets a new sandbox, and the old one ends with
	the last login that is in it. Mounts below a source stay as they were when the
	sandbox was made.

What lingers can use up the account's limits. So that the agent can clean up, the
next login is then lent 32M of memory or 8 processes, until there is room without
them. If the agent uses those up as well and logs out, the next login ends the
sandbox, with its processes and its files in memory, and gets a new one.

An open login keeps the policy and the secrets that it began with, and an ssh
*ControlMaster* is one login for as long as it lives. *agentctl status* marks
those whose policy has changed.

*ready* = _TIME_
	How long the account's keeper stays after the last logout and any *hold*, so
	that the next login is quicker. 90s by default. The volume is locked meanwhile
	and its key is gone, nothing of the agent's runs, and no grant is held.

# [audit]

*programs* = *yes* | *no*
	With *yes*, the audit log gets a record of every program that starts in the
	sandbox, by any way in: its file, arguments, directory, parent and session, as
	the kernel reports them. The default is *no*. It needs Linux 6.1 with BTF and BPF
	tracing, as Debian's kernels have; a host without them refuses the login.

# DANGERS

A danger is a known way in which a policy gives away more than it says. It refuses
the login, and fails *agentctl check*, *add*, *explain* and *doctor*, unless
*[policy] accept* names it. The message gives the safer way first.

[[ *Name*
:[ *The agent could*
|  *git-hooks*
:  change a git repository's hooks or settings, or a file that they lead to
|  *home-files*
:  write a person's home, dotfiles or _~/bin_
|  *host-files*
:  write _/sys_, a queue of jobs or mail, or the state of a package manager, container engine or systemd
|  *host-programs*
:  change a program that cron or a unit runs, or that a link in _/usr/local/bin_ leads to
|  *setuid-files*
:  leave or rewrite a setuid file on the host: see SETUID FILES
|  *host-secrets*
:  read password hashes, sudoers or the host's keys
|  *logins*
:  read where ssh, a browser, a coding agent or a cloud's tool keeps a person's login, such as _~/.claude/.credentials.json_, even before it is there. Grant the folders beside it
|  *secret-files*
:  read a private key or a well-known token, in a file that isn't the account's own or part of an installed package
|  *sockets*
:  reach a socket of Docker, containerd, systemd, D-Bus or a person's session
|  *groups*
:  use a group such as *docker*, *lxd*, *disk*, *shadow*, *adm* or *root*
|  *key-command*
:  change, as could any user but root, a script or interpreter of a key command
|  *service-key*
:  read a service's key from a *secret*
|  *local-addresses*
:  reach the host's loopback or a cloud's metadata service through *private*
|  *uncounted-models*
:  reach Anthropic's, OpenAI's or Gemini's API by a way that *spend* and *tokens* don't count: *mode = host*, *api = none* or a plain *allow*
|  *unread-policy*
:  run under the site's policy alone, as its own is misnamed, such as _Bot.conf_

Links and bind mounts are followed. A repository that the account itself owns is its own
work if it is bare or in its workspace, and only a warning below the top of a grant.

*agentctl* searches the first 200,000 entries of each grant. A login must be quick, so it
looks at the first 256 entries of a grant's top, and for a repository there or one level
down. It seeks secrets only in a file that is granted by name, and in the _.env_ files and
_.git/config_ at the top. On a server's filesystem it looks only for a _.git_
at the top of a write grant. It also leaves out the units of packages, the shipped *etc* list, and the homes
of people whom no grant belongs to. *check* and *doctor* say of a danger beyond that reach
that logins still get in. While logins follow each other, they notice a new repository
only at the top of a grant. So run *agentctl check* after
you change what a grant holds. These are known cases: *ok* doesn't prove that a grant is safe.

# SEE ALSO

*agentctl*(8), *agentsh*(1), *agentsh-gateway*(7), *agentsh-volume*(5), *pam_agentsh*(8)
