#!/usr/bin/env bats
# The kinds of fault that other sandboxes have shipped. tests/promises.md lists where the remaining ones are tested.
# shellcheck disable=SC2016 # the scripts are for the far side
# tier: first
load ../lib/helpers

setup_file() {
    mkdir -p /srv/{docs,hidden,shared}
    echo granted >/srv/docs/file
    echo hunter2 >/srv/hidden/file
    chmod 1777 /srv/shared
    make_account alice
    make_agent bot
}

setup() {
    write_policy bot
}

teardown() {
    release_sessions
    agentctl stop bot >/dev/null
}

keeper() {
    pgrep -x agentsh-keeper
}

# Swaps two names for ever, atomically, so that one of them always exists.
swapper() {
    echo "python3 -c 'import ctypes
while True: ctypes.CDLL(None).renameat2(-100, b\"$1\", -100, b\"$2\", 2)' >/dev/null 2>&1 &"
}

@test "racing a grant's source against a symlink never exposes the link's target" {
    ln -s /srv/hidden /srv/shared/roots
    write_policy bot '[filesystem]' 'read = /srv/shared/roots:/input'
    run via sudo bot 'cat /input/file'
    assert_output hunter2

    write_policy bot '[filesystem]' 'write = /srv/shared'
    hold_session su bot "cd /srv/shared; mkdir real; echo mine >real/file; ln -s /srv/hidden link; $(swapper real link)"
    write_policy bot '[filesystem]' 'read = /srv/shared/real:/input'
    run bash -c 'for _ in {1..60}; do sudo -u bot cat /input/file; done'
    refute_contains hunter2
    assert_line mine
    assert_contains "a symbolic link that root doesn't own"
}

@test "racing a grant's target against a symlink never covers the link's target" {
    hold_session su bot "mkdir real; ln -s /etc link; $(swapper real link)"
    write_policy bot '[filesystem]' 'read = /srv/docs:/workspace/real'
    run bash -c 'for _ in {1..60}; do sudo -u bot sh -c "cat /etc/file; cat real/file link/file"; done'
    assert_contains 'a link or a file is in the way'
    assert_line granted
    assert_equal "$(grep -c '/etc/file: No such' <<<"$output")" "$((60 - $(grep -c '^agentsh: ' <<<"$output")))"
}

@test "a FIFO where root expects a file refuses the login, and hangs nothing" {
    write_policy bot '[syscalls]' 'profile = /srv/profile.json' '[environment]' 'secret = KEY=/srv/key'
    echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >/srv/profile.json
    install -m 600 /etc/hostname /srv/key
    for file in "$POLICY_DIR"/{accounts/bot.conf,agentsh.conf,keys/bot.key} /srv/{profile.json,key} \
        /var/lib/agentsh/bot.luks /var/log/agentsh/audit.jsonl; do
        via sudo bot true
        assert_nothing_left
        mv "$file" "$file.aside"
        mkfifo -m 600 "$file"
        run timeout 20 sudo -u bot true
        assert_nothing_left
        mv "$file.aside" "$file"
        assert_login_refused "$file"
    done
}

# Prints what a process has inherited that a caller can choose.
inheritance() {
    grep -E '^(Umask|SigBlk|Uid|Gid|Groups)' "/proc/$1/status"
    grep -E 'file size|open files' "/proc/$1/limits" | grep -v core
    tr '\0' '\n' <"/proc/$1/environ"
    readlink "/proc/$1/"{cwd,fd/*} | grep -v -e socket: -e pipe: -e anon_inode -e mountinfo | sort -u
    ps -o nice=,tty= -p "$1"
}

@test "the caller's environment, umask, limits, signal mask, fds and directory don't reach the keeper" {
    local odd='cd /srv/hidden; umask 0; ulimit -Sf 70000 -Sn 77; export CALLER=hunter2; exec 7<file
        exec nice -n 7 env --block-signal=USR1,TERM,CHLD "$@" <&-'
    write_policy bot 'hold = 1m'
    via su bot true
    local usual
    usual=$(inheritance "$(keeper)")
    agentctl stop bot

    detached bash -c "$odd" - tail -f /dev/null &
    wait_until pgrep -x tail
    run inheritance "$(pgrep -x tail)"
    pkill -KILL -x tail
    assert_matches 'Umask:.0000.*SigBlk:.0+14200.*71680000.* 77 .*CALLER=hunter2.*/srv/hidden/file'

    bash -c "$odd >&- 2>&-" - runuser -u bot -- touch ran
    assert_equal "$(inheritance "$(keeper)")" "$usual"
    via su bot 'test -e ran'
}

@test "an unprivileged caller of sudo can't signal the keeper that it started" {
    echo 'alice ALL=(bot) NOPASSWD: /usr/bin/true' >/etc/sudoers.d/alice
    write_policy bot 'hold = 1m'
    via su alice 'sudo -u bot true'
    run via su alice "kill -0 \$\$ && echo own; kill -0 $(keeper)"
    assert_line own
    assert_contains 'not permitted'
}

@test "/proc/1, /proc/sys and /proc/self/exe lead nowhere" {
    local script='cat /proc/1/cmdline >/dev/null && echo init seen; findmnt -no OPTIONS -T /proc/sys | tail -n 1 | cut -c 1-2
        python3 -c "import os; print(os.statvfs(\"/proc/self/exe\").f_flag & os.ST_RDONLY)"; grep -c . /proc/cmdline'
    run via sudo alice "$script"
    assert_output $'init seen\nrw\n0\n1'
    run via sudo bot "$script"
    assert_matches $'No such file or directory\nro\n1\n0$'

    write_policy bot '[session]' 'linger = 1m'
    run via sudo bot 'ls /proc/1/root/ /proc/1/fd/ /proc/1/cwd/; cat /proc/1/{exe,environ,mem}'
    assert_equal "$(grep -c 'Permission denied' <<<"$output")" 6
}

@test "the agent can't trace init or the login program, or end them or anyone else's process" {
    local trace='python3 -c "import ctypes, sys; print(*(ctypes.CDLL(None).ptrace(0x4206, int(p), 0, 0) for p in sys.argv[1:]))"'
    write_policy bot '[session]' 'linger = 1m'
    run via ssh bot "sleep 5 >/dev/null 2>&1 & $trace \$! 1 \$PPID; kill \$!"
    assert_output '0 -1 -1'

    write_policy bot
    hold_session su bot
    local before
    before=$(pgrep -x 'agentsh-(keeper|volume)|cat')
    run via sudo bot 'sleep 600 & kill -KILL 1; kill -KILL -1; wait $!; echo "own: $?"'
    assert_line 'own: 137'
    assert_equal "$(pgrep -x 'agentsh-(keeper|volume)|cat')" "$before"
}

@test "the agent can't type into a terminal" {
    local inject='import fcntl, termios; [fcntl.ioctl(0, termios.TIOCSTI, bytes([c])) for c in b"typed\n"]'
    grep -qsv 0 /proc/sys/dev/tty/legacy_tiocsti || [[ ! -e /proc/sys/dev/tty/legacy_tiocsti ]] ||
        skip_because 'this kernel refuses TIOCSTI to everyone, so there is no control'
    run on_terminal -- sh -c 'runuser -u alice -- python3 -c "$0"; read -r line; echo "read $line"' "$inject"
    assert_line 'read typed'
    run on_terminal -- runuser -u bot -- python3 -c "$inject"
    assert_contains 'Operation not permitted'
}

@test "the host's abstract and path sockets are out of reach" {
    detached python3 -c 'import os, socket, time
os.umask(0)
servers = [socket.create_server(name, family=socket.AF_UNIX) for name in ("\0service", "/run/service")]
time.sleep(600)' &
    wait_until test -S /run/service
    local script='python3 -c "import socket; print(*(socket.socket(1).connect_ex(n) == 0 for n in (\"\\0service\", \"/run/service\", \"/run/agentsh/bot.sock\")))"'
    run via ssh alice "$script"
    assert_output 'True True False'
    run via ssh bot "$script"
    assert_output 'False False False'
    pkill -f create_server
}

@test "the agent can't forge its settings, or make the keeper act on nonsense" {
    run via ssh bot 'cat /run/agentsh/settings >/dev/null && echo reads
        echo x >>/run/agentsh/settings; mv /run/agentsh /run/other; touch /run/agentsh/new
        python3 -c "
import ctypes, socket
for request, fd in (0, 0), (99, 0), (2, -1), (2, 1), (2, socket.socket().detach()):
    print(ctypes.CDLL(None).prctl(0x41475348, request, fd, 0, 0))"'
    assert_line reads
    assert_equal "$(grep -cE 'Read-only file system|Permission denied' <<<"$output")" 3
    assert_equal "$(grep -cx -- -1 <<<"$output")" 5
}

@test "the agent can't get a seccomp listener, even while the keeper has none" {
    run via sudo alice 'syscall-probe listener'
    assert_output 'listener: allowed'
    run via sudo bot 'syscall-probe listener'
    assert_output 'listener: EBUSY'
}

@test "a lingering socket as standard error doesn't hold up the keeper" {
    run via ssh bot 'python3 - <<END
import os, socket, struct, subprocess
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 600))
client.setblocking(False)
try:
    while True: client.send(bytes(65536))
except BlockingIOError: pass
child = subprocess.Popen(["agentsh", "-c", "echo up; read -r"], stdin=-1, stdout=-1, stderr=client.fileno())
child.stdout.readline()
client.close()
child.communicate()
for _ in range(2): subprocess.run(["agentsh", "-c", "echo served"], timeout=4)
END'
    assert_output $'served\nserved'
}

@test "a pipe that is stuck in a splice doesn't hold up the keeper" {
    run via ssh bot 'python3 - <<END
import os, socket, subprocess, time
reader, writer = os.pipe()
child = subprocess.Popen(["agentsh", "-c", "echo up; exec sleep 600"], stdout=-1, stderr=writer)
child.stdout.readline()
silent = socket.socketpair()
splicer = subprocess.Popen(["python3", "-c", "import os; os.splice(0, 1, 1)"], stdin=silent[0],
                           stdout=os.open(f"/proc/self/fd/{writer}", os.O_WRONLY))
os.close(writer)
while not open(f"/proc/{splicer.pid}/syscall").read().startswith(("275 ", "76 ")): time.sleep(0.01)
child.kill()
child.wait()
for _ in range(2): subprocess.run(["agentsh", "-c", "echo served"], timeout=4)
splicer.kill()
END'
    assert_output $'served\nserved'
}

@test "pipes that are stuck in a splice can't make the keeper fork without end" {
    hold_session runuser bot 'python3 - <<END
import os, socket, subprocess, time
reader, writer = os.pipe()
ends = [os.open(f"/proc/self/fd/{writer}", os.O_WRONLY) for _ in range(320)]
silent = socket.socketpair()
splicer = subprocess.Popen(["python3", "-c", "import os; os.splice(0, 1, 1)"], stdin=silent[0], stdout=writer,
                           pass_fds=[reader, silent[1].fileno()])
while not open(f"/proc/{splicer.pid}/syscall").read().startswith(("275 ", "76 ")): time.sleep(0.01)
for end in ends:
    child = subprocess.Popen(["agentsh", "-c", "echo up; exec sleep 600"], stdout=-1, stderr=end)
    assert child.stdout.readline() == b"up\n"
    child.stdout.close()
    os.close(end)
    child.kill()
END'
    local count
    count=$(pgrep -cx agentsh-keeper)
    release_sessions
    ((count > 200 && count < 290)) || fail "the keeper has $count processes"
    assert_nothing_left
}

@test "every command of a multiplexed connection gets the secrets" {
    install -m 600 /srv/hidden/file /srv/key
    write_policy bot '[environment]' 'secret = KEY=/srv/key'
    local ssh=(ssh -o "ControlPath=$BATS_TEST_TMPDIR/master" bot@localhost)
    detached "${ssh[@]}" -MN &
    wait_until "${ssh[@]}" -O check
    run bash -c 'for _ in 1 2 3; do "$@" printenv KEY; done; "$@" -qO exit' - "${ssh[@]}"
    assert_output $'hunter2\nhunter2\nhunter2'
}

@test "the agent's files can't appear where the login program works as root" {
    write_policy bot '[filesystem]' 'write = /srv/docs:/var/cache' 'read = /srv/hidden:/usr/local/sbin'
    via sudo bot true
    for grant in 'write = /srv/docs:/var/log' 'tmpfs = /var' $'write = /srv/docs\nread = /srv/docs:/var/log' \
        $'write = /srv/docs\nread = /srv/docs:/usr/local/sbin'; do
        write_policy bot '[filesystem]' "$grant"
        run via sudo bot true
        assert_login_refused 'login program uses.* as root'
    done
}

@test "the policy's LD_PRELOAD reaches the agent's program, but never agentsh" {
    write_policy bot '[shell]' 'commands = true' '[environment]' 'set = LD_PRELOAD=/workspace/none.so'
    run ssh bot@localhost 'agentsh -c true'
    assert_equal "$(grep -c none.so <<<"$output")" 1
}

@test "a login program that becomes the command without forking is killed" {
    local client='import ctypes, os, sys
pam, handle = ctypes.CDLL("libpam.so.0", ctypes.RTLD_GLOBAL), ctypes.c_void_p()
assert pam.pam_start(b"runuser", sys.argv[1].encode(), (ctypes.c_void_p * 2)(), ctypes.byref(handle)) == 0
assert pam.pam_open_session(handle, 0) == 0
os.execv("/bin/sleep", ["sleep", sys.argv[2]])'
    python3 -c "$client" alice 0
    run python3 -c "$client" bot 20
    assert_status 137
}

@test "a stopped keeper or volume server is resumed" {
    hold_session su bot 'echo kept >file; sync'
    kill -STOP "$(keeper)" "$(pgrep -x agentsh-volume)"
    run timeout 25 sudo -u bot dd if=file iflag=direct bs=4096 status=none
    assert_output kept
}

@test "a hung keeper refuses the login at the deadline" {
    hold_session su bot
    detached strace -e trace=accept4 -e inject=accept4:delay_enter=100s -p "$(keeper)" &
    wait_until grep -q '^TracerPid:.[1-9]' "/proc/$(keeper)/status"
    run timeout 60 sudo -u bot true
    pkill -KILL -x strace
    assert_login_refused 'no answer.*timed out'
}
