agentsh-volume(5)

# NAME

agentsh-volume - the encrypted image behind an agent's workspace

# SYNOPSIS

_/var/lib/agentsh/NAME.luks_++
_/var/lib/agentsh/NAME.snapshots/SNAPSHOT.luks_

# FORMAT

A volume, and each snapshot, is a whole, sparse LUKS2 image. Its header has 2 MiB, with
room for eight keyslots. The login's keyslot has PBKDF2-SHA512 with 1,000 iterations, and a
recovery passphrase's has argon2id at cryptsetup's default cost. The data is in
aes-xts-plain64, with a 512-bit key and 4096-byte sectors.

Inside is ext4, with 4096-byte blocks, metadata checksums, and an inode for each block. One
that version 0.1.0 made has a quarter of the inodes, unless it is under 512M. The image's
attribute trusted.agentsh.usage holds the counts of bytes and inodes, unencrypted.

An *ephemeral* volume is an unlinked file in _/var/lib/agentsh_, under a random key that is in
no keyslot. Its ext4 has no journal.

# BACK ENDS

```
dm-crypt:  ext4 -> dm-crypt -> loop -> image
fuse:      ext4 -> loop -> FUSE file -> agentsh-volume -> image
```

Both read and write the same image, so *backend* can change between unlocks. The server has
only the image and _/dev/fuse_ open. It needs O_DIRECT on the host's filesystem, since writing
through the page cache can deadlock when memory is short.

One *flock*(2) on the image keeps it from being open twice. The loop device or the server holds
it, so it lasts exactly as long as anything can write. Each layer closes when the one above
does, so locking the volume depends on no process staying alive.

# COPIES

The *volume* commands of *agentctl*(8) that make or replace an image, and *grow* on a locked one,
work on a copy, _NAME.draft_, that takes its name in one step. So they need room for the data that
the image holds. Where the host's filesystem shares extents, as Btrfs and XFS do, only *clone*
does. A copy is refused if it would leave less than 256 MiB, or a twentieth of a small disk. A
login that comes while a command has the locked volume waits up to 10 seconds, and is then refused.

*snapshot*
	It is named by the time, unless you name it. An open volume is copied while the agent works.
	Then its writers wait, without an error, while their last changes are copied. So the pause
	depends on how fast they write, and not on the volume's size. Without the kernel's block
	tracepoints, as in some containers, they pause for the whole copy, and agentctl says so.

*rollback*
	It first unlocks and checks a copy of the snapshot. If that is sound, the volume is replaced
	and its keyslots are wiped. If it has a damaged header, doesn't open with the key or is
	truncated, the volume stays. If it needs a repair, or there is no key to try, the volume is
	replaced and kept as a snapshot. If the image is missing, only the snapshot's header is
	checked. If only *--key* opens the snapshot, run *rotate-key* afterwards.

*clone*
	It decrypts and encrypts in memory that can't be swapped. Deleted files' blocks are left out,
	but the journal may still name them. Every file becomes the new account's, at its first login
	if need be, and ACL entries stay as they are. Snapshots and recovery passphrases stay behind,
	and a key that opens the original too is refused. An open volume is first copied as for a
	snapshot, which needs room for a second copy. Clones of one volume take turns. A clone starts
	with holes, so it needs a filesystem that can make them.

*grow*
	The inodes grow in proportion. An open volume grows in place, under ext4's journal.

*adopt*
	The account must have no volume. The copy is checked and gets a keyslot for the account's key;
	its other keyslots stay. The root directory becomes the account's, and other files keep their
	owners. Refused are LUKS1, a detached header, integrity protection, an unfinished
	re-encryption, a fixed-size segment, the null cipher, and anything inside but ext4. The fuse
	back end also refuses any cipher but aes-xts-plain64.

# SPACE

The blocks of deleted files become holes in the image. That happens after the last logout, also
under *hold*, if 4 MiB or more were written or deleted; and every 10 seconds while the volume is
open, if there are 32 MiB or more to give back. A snapshot keeps its blocks, and so does an
ephemeral volume until it ends.

No login or logout waits for that. Writers pause while what they have pending is written out, and
then for about 50 ms at a time. With nobody logged in a pause may last half a second, and the
volume locks when all is back, or after 30 seconds. A login ends that pass, and *agentctl stop*
waits for it.

Whoever can read the image, or several backups of it, learns from the holes how much is stored
and roughly where, that it is ext4, and when something large was deleted. With *reclaim = no*
the image shows only what has ever been written. To reserve its whole size, run *fallocate -l*
on it with the size that it has, and again after *grow* or *rollback*.

When a workspace takes no more, each session is told once. The keeper looks each second and when
a command ends, so it misses one that is full only in between. It doesn't watch a *directory*
workspace, or the free space of images on a network filesystem. When the host's disk is full,
*fsync* fails, and the workspace may turn read-only until the next unlock.

# KEYS

A key is taken exactly as *cryptsetup --key-file* takes it. Every process that handles one locks
its memory, can't dump core, and wipes it after use. The keeper never has one. A key *command* runs
at each unlock, without a shell and with a minimal environment, and must exit with 0.

With *key = client*, wrong keys are rate-limited, and a recovery passphrase isn't accepted.
*unlock* checks the key of an open volume too, so it can test a backup. *agentctl stop* locks the
volume without waiting for *hold*.

*rotate-key* alone makes a new key file. After a change of the key's source in the policy, or of
what its command prints, give the old key with *--key*, and a client's new one with *--new-key*. It
replaces every slot that has the login keyslot's parameters. There may be five recovery passphrases.
*rotate-key* and *add-recovery* change the snapshots too, so a rollback neither revives a key nor
loses a passphrase.

An earlier copy of the image, with its old key, yields the volume key, which decrypts today's image.
If both may have leaked, run *cryptsetup reencrypt --force-offline-reencrypt* on the locked image,
which needs the key of every slot that is to stay, and delete the snapshots. Likewise *destroy* can't
erase backups, or keyslots that an SSD or a copy-on-write filesystem has kept.

# REPAIR

A login replays the journal, and runs *e2fsck -p* on a filesystem that has errors. A check that
takes over 10 seconds goes on, while logins are refused. If one of the header's two copies is
damaged, the other is used. If both are, if the image is truncated or missing, or if cryptsetup or
losetup has it attached, logins are refused and nothing is written.

*check* runs *e2fsck -fp*, or with *--repair* *e2fsck -fy*, which puts files that have lost their
names in _lost+found_. Prefer it to e2fsck alone: a workspace has no _lost+found_, and e2fsck 1.47.3
and older can damage a top directory of about 200 or more names by adding one.

Without agentsh, a volume or a snapshot opens so. Leave out the key file to type a passphrase.

```
cryptsetup open --key-file /etc/security/agentsh/keys/bot.key \\
	/var/lib/agentsh/bot.luks rescue
e2fsck -fn /dev/mapper/rescue
mount -o nosuid,nodev /dev/mapper/rescue /mnt
umount /mnt && cryptsetup close rescue
```

The files are an agent's: don't run them or follow their links as root. While a login has the volume
open, cryptsetup waits for the image's lock, but *cryptsetup luksDump --disable-locks* reads the header.

# SEE ALSO

*agentctl*(8), *agentsh.conf*(5), *cryptsetup*(8)
