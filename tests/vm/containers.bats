#!/usr/bin/env bats
# A container on cgroup version 2 without systemd, whose top cgroup holds its processes.
# tier: long
# shellcheck disable=SC2016 # scripts are expanded in the container
load ../lib/helpers

setup_file() {
    make_agent bot 'type = tmpfs' '[limits]' 'memory = 200M' 'processes = 99'
    echo '+memory +pids +cpu' >/sys/fs/cgroup/cgroup.subtree_control
}

setup() {
    BOX=/sys/fs/cgroup/box-$BATS_TEST_NUMBER
    mkdir "$BOX"
}

# in_container SCRIPT: as its PID 1.
in_container() {
    local inside='umount /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup; mount -t tmpfs -o mode=755 tmpfs /run'
    unshare --pid --fork --mount-proc sh -ec 'echo 0 >"$1/cgroup.procs"; exec unshare --cgroup sh -ec "$2"' - "$BOX" "$inside; $1"
}

@test "in a container a login has its limits, and the container's processes move one level down" {
    run in_container 'sleep 600 & runuser -u bot -- cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/pids.max
        cat /proc/1/cgroup /proc/$!/cgroup'
    assert_output $'209715200\n99\n0::/init\n0::/init'
    [[ -d $BOX/agentsh ]]
}

@test "a process from outside can't be moved, and the refusal says so" {
    sleep 600 3>&- &
    echo $! >"$BOX/cgroup.procs"
    run in_container 'runuser -u bot -- echo ran'
    kill $!
    assert_login_refused 'processes from outside this container; move those'
}
