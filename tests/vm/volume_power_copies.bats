#!/usr/bin/env bats
# on: machine
# tier: long
# shellcheck disable=SC2016 # scripts are for the VM's shell
load ../login/assertions

@test "after a power cut in a snapshot and in a clone, the source is whole, and both can be run again" {
    local disk=$BATS_TEST_TMPDIR/disk
    run "$BATS_TEST_DIRNAME/run" --disk "$disk" --cut-power-on '^cut$' bash -ec '
        agentctl enable
        for backend in dm-crypt fuse; do
            printf "[scratch]\nsize = 32M\nhold = 1h\nbackend = $backend\n" |
                tee /etc/security/agentsh/accounts/$backend-twin.conf >/etc/security/agentsh/accounts/$backend.conf
            agentctl add $backend
            runuser -u $backend -- true || sleep 12 # a busy emulator outlasts the login, and opens it all the same
            runuser -u $backend -- volume-writer write /workspace/files 20 | sed -u "s/^/$backend /" | tee /run/$backend &
            until grep -qs "synced 20" /run/$backend; do sleep 0.1; done
        done
        sync

        # hold NAME INJECTION ARGUMENT...: leaves that command stopped where the injection says.
        hold() {
            strace -o /run/$1.trace -e trace=perf_event_open,pwrite64,renameat2 $2 agentctl volume "${@:3}" &
            until grep -qs "stopped by SIGSTOP" /run/$1.trace; do kill -0 $!; sleep 0.1; done
        }
        agentctl volume snapshot fuse first
        agentctl volume snapshot dm-crypt first
        hold a "-e inject=pwrite64:signal=STOP:when=2" clone dm-crypt dm-crypt-twin --snapshot first
        hold b "-e inject=renameat2:signal=STOP:when=1" clone fuse fuse-twin --snapshot first
        hold c "-e inject=pwrite64:signal=STOP:when=2" snapshot fuse second
        hold d "-e inject=perf_event_open:error=ENOSYS -e inject=pwrite64:signal=STOP:when=2" snapshot dm-crypt second
        test -s /run/agentsh/dm-crypt.frozen
        echo cut
        sleep 60'
    assert_status 137
    assert_line cut

    run "$BATS_TEST_DIRNAME/run" --disk "$disk" bash -ec '
        verify() {
            runuser -u $1 -- true || sleep 12
            runuser -u $1 -- sh -c "volume-writer verify /workspace/files 20 && touch /workspace/files/1"
        }
        for backend in dm-crypt fuse; do
            test "$(ls /var/lib/agentsh/$backend.snapshots)" = first.luks
            test ! -e /var/lib/agentsh/$backend-twin.luks
            verify $backend
            agentctl stop $backend
            agentctl volume snapshot $backend second
            agentctl volume clone $backend $backend-twin --snapshot first
            agentctl add $backend-twin
            verify $backend-twin
            echo "$backend is intact"
        done'
    assert_success
    assert_line 'dm-crypt is intact'
    assert_line 'fuse is intact'
}
