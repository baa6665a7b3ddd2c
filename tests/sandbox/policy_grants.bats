#!/usr/bin/env bats
# [filesystem], and [scratch] type = directory.
# tier: first
load ../lib/helpers
load ../lib/policy

setup_file() {
    make_account alice
    make_quick_agent bot
    make_quick_agent other
    # The account owns all this, so only the sandbox can be what stops it.
    mkdir -p /srv/{in/below,out,'with space',users/bot}
    mount -t tmpfs below /srv/in/below
    echo words | tee /srv/{in/file,note,'with space'/file,users/bot/file,private} >/dev/null
    cp /bin/id /srv/in/id
    chown -R bot: /srv/{in,out,note,'with space',users/bot,private}
}

# assert_grant_refused LINE REGEX
assert_grant_refused() {
    policy '[filesystem]' "$1"
    assert_policy_refused "bot.conf:5: .*$2"
}

@test "read grants are read-only, mounts below them too, and write grants reach the host" {
    policy '[filesystem]' 'read = /srv/in:/input' 'write = /srv/out:/output'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot "cat /input/file >/output/$way; touch /input/new /input/below/new"
        assert_contains "'/input/new': Read-only file system"
        assert_contains "'/input/below/new': Read-only file system"
        assert_equal "$(stat -c %U "/srv/out/$way") $(<"/srv/out/$way")" 'bot words'
    done
    policy '[filesystem]' 'write = /srv/in:/input'
    via su bot 'touch /input/new /input/below/new'
}

@test "a single file can be granted, to read or to write" {
    policy '[filesystem]' 'read = /srv/private:/doc/file' 'write = /srv/note'
    run via ssh bot 'cat /doc/file >>/srv/note; ls /doc /srv; echo >/doc/file'
    assert_contains $'/doc:\nfile\n\n/srv:\nnote\n'
    assert_contains 'Read-only file system'
    assert_equal "$(</srv/note)" $'words\nwords'
}

@test "paths may hold spaces and %u" {
    policy '[filesystem]' 'read = /srv/with space:/my docs' 'read = "/srv/users/%u":"/of %u"'
    run via ssh bot "cat '/my docs/file' '/of bot/file'"
    assert_output $'words\nwords'
}

@test "a read grant inside a write grant stays read-only, in either order" {
    policy '[filesystem]' 'read = /srv/in:/output/docs' 'write = /srv/out:/output'
    run via su bot 'touch /output/fine && cat /output/docs/file && touch /output/docs/no'
    assert_line words
    assert_contains 'Read-only file system'
}

@test "a thousand grants all appear" {
    policy '[filesystem]' "$(printf 'read = /srv/private:/many/%s\n' {1..1000})"
    run via su bot 'cat /many/* | grep -c words'
    assert_output 1000
}

@test "a tmpfs grant is empty, private and capped" {
    policy '[filesystem]' 'tmpfs = /cache:size=1M'
    via su bot 'echo x >/cache/small'
    run via su bot 'ls -A /cache; head -c 2M /dev/zero >/cache/big'
    assert_output "head: error writing 'standard output': No space left on device"
}

@test "noexec holds for its own grant only" {
    policy '[filesystem]' 'read = /srv/in:/runs' 'read = /srv/in:/inert:noexec' 'tmpfs = /cache:noexec'
    run via ssh bot '/runs/id -un; /inert/id; cp /runs/id /cache; /cache/id'
    assert_line bot
    assert_contains '/inert/id: Permission denied'
    assert_contains '/cache/id: Permission denied'
}

@test "devices and setuid programs in a grant are inert" {
    install -m 4755 /bin/id /srv/in/below/setuid-id
    mknod -m 666 /srv/in/below/zero c 1 5
    local script='/srv/in/below/setuid-id -un; head -c 1 /srv/in/below/zero | wc -c'
    run via su alice "$script"
    assert_output $'root\n1'
    policy '[filesystem]' 'write = /srv/in'
    run via su bot "$script; grep -c ' /srv/in[^ ]* rw,nosuid,nodev' /proc/self/mountinfo"
    assert_matches $'^bot\nhead: .*Permission denied\n0\n2$'
}

@test "a source may pass through root's symlink, but nothing that an agent controls" {
    ln -s in /srv/roots-link
    policy '[filesystem]' 'read = /srv/roots-link:/input'
    via su bot 'cat /input/file'

    ln -s in /srv/bots-link
    chown -h bot /srv/bots-link
    assert_grant_refused 'read = /srv/bots-link:/input' "symbolic link that root doesn't own"
    install -d -o other /srv/theirs
    install -d -m 775 -g agentsh /srv/groups
    install -d -m 777 /srv/anyones
    install -d /srv/acl
    setfacl -m u:bot:rwx /srv/acl
    for directory in out theirs groups anyones acl; do
        mkdir "/srv/$directory/sub"
        assert_grant_refused "read = /srv/$directory/sub:/input" 'an agent can write the directory'
    done
    ln -s out/sub /srv/detour
    assert_grant_refused 'read = /srv/detour:/input' 'an agent can write the directory'
}

@test "a symlink that the agent plants can't move a grant's target" {
    ln -s /etc /srv/out/planted
    policy '[filesystem]' 'write = /srv/out:/output' 'read = /srv/in:/output/planted/in'
    run via su bot 'echo ran'
    assert_login_refused /output/planted
    refute test -e /etc/in
}

@test "no grant may expose the keys, images, audit log, own host home, /proc or a device" {
    assert_grant_refused 'read = /etc/security/agentsh/keys:/input' 'the volume keys'
    assert_grant_refused 'read = /etc/security:/input' 'the volume keys'
    assert_grant_refused 'read = /var/lib:/input' 'the volume images'
    assert_grant_refused 'read = /var/log/agentsh/audit.jsonl:/input' 'the audit log'
    assert_grant_refused 'read = /run:/input' "the keepers' sockets"
    assert_grant_refused 'read = /:/input' 'it would expose'
    assert_grant_refused 'read = /home:/input' "the account's home"
    assert_grant_refused 'read = /proc:/input' "the host's /proc"
    assert_grant_refused 'read = /dev/zero:/input' 'a device'
    assert_grant_refused 'read = /srv/absent' 'No such file'
}

@test "another name for the keys doesn't expose them" {
    ln -s /etc/security/agentsh/keys /srv/link-to-keys
    assert_grant_refused 'read = /srv/link-to-keys' 'the volume keys'
    mkdir -p /srv/alias/deep
    mount --bind /etc/security /srv/alias/deep
    assert_grant_refused 'read = /srv/alias/deep' 'the volume keys'
    assert_grant_refused 'read = /srv/alias' 'the volume keys'
    umount /srv/alias/deep
    mount -t proc proc /srv/alias/deep
    assert_grant_refused 'read = /srv/alias' "mount at /srv/alias/deep, the host's /proc"
    umount /srv/alias/deep
    via su bot true
}

@test "what the host trusts can be granted to read, but not to write" {
    for path in /etc/security/agentsh/accounts /etc/ssh /usr/local /run/lock /home/other; do
        policy '[filesystem]' "read = $path:/input" '[policy]' 'accept = host-secrets, logins'
        via su bot 'test -d /input'
        assert_grant_refused "write = $path:/output" 'writing it would reach'
    done
}

@test "nothing of the agent's may appear in /usr, /etc or /run inside" {
    assert_grant_refused 'write = /srv/out:/usr/local' "can't be writable"
    assert_grant_refused 'tmpfs = /etc/ssl' "can't be writable"
    assert_grant_refused 'read = /srv/note:/etc/ld.so.preload' "only root's files"
    install -m 664 -g agentsh /dev/null /srv/groups-file
    assert_grant_refused 'read = /srv/groups-file:/etc/ld.so.preload' "only root's files"
    assert_grant_refused 'read = /srv/in:/proc/in' 'the sandbox builds'
}

@test "Landlock stops a host file from being reopened through an inherited fd" {
    local script='cat; echo changed >>/proc/self/fd/0'
    for way in su sudo runuser; do
        echo words >/srv/private
        policy '[filesystem]' 'landlock = required'
        run via "$way" bot "$script" </srv/private
        assert_line words
        assert_contains 'Permission denied'
        assert_equal "$(</srv/private)" words
        policy '[filesystem]' 'landlock = off'
        via "$way" bot "$script" </srv/private
        assert_equal "$(</srv/private)" $'words\nchanged'
    done
}

@test "Landlock stops a host directory that is passed in over a socket" {
    install -m 755 /dev/stdin /usr/local/bin/pass-directory <<'PYTHON'
#!/usr/bin/python3
import os, socket, subprocess, sys
if sys.argv[1:]:
    ours, theirs = socket.socketpair()
    socket.send_fds(ours, [b"x"], [os.open(sys.argv[1], os.O_RDONLY)])
    sys.exit(subprocess.call(["runuser", "-u", "bot", sys.argv[0]], stdin=theirs))
directory = socket.recv_fds(socket.socket(fileno=0), 1, 1)[1][0]
print(os.read(os.open("file", os.O_RDONLY, dir_fd=directory), 5).decode())
PYTHON
    policy '[filesystem]' 'landlock = off'
    run pass-directory /srv/in
    assert_output words
    policy
    run pass-directory /srv/in
    assert_contains "Permission denied: 'file'"
}

@test "type = directory keeps the workspace in a host directory, which is checked like a write grant" {
    write_policy bot 'type = directory' 'path = /srv/users/%u'
    for way in "${WAYS_IN[@]}"; do
        via "$way" bot "echo $way >>~/visits"
    done
    assert_equal "$(xargs </srv/users/bot/visits)" "${WAYS_IN[*]}"
    refute test -e /var/lib/agentsh/bot.luks
    write_policy bot 'type = directory' 'path = /home/other'
    assert_policy_refused "bot.conf:4: .*an agent's home"
    write_policy bot 'type = directory'
    assert_policy_refused 'bot.conf:3: type = directory needs path'
    assert_nothing_left
}
