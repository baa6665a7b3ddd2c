#!/usr/bin/env bats
# The Makefile stops, and says why, when something that it needs is missing.
# on: machine
load ../lib/assertions

setup() {
    cd "$BATS_TEST_DIRNAME/../.." || return
    cp -R Makefile agentsh config docs pam_module "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

plan_install() {
    env -u MAKEFLAGS -u BUILD make --dry-run install DESTDIR="$PWD/root"
}

@test "make install stops if the sources of any part are missing" {
    run plan_install
    assert_success
    assert_matches 'install [^ ]+ build/pam_agentsh.so'
    for part in pam_module agentsh/* docs/man/*; do
        mv "$part" aside
        run plan_install
        mv aside "$part"
        assert_status 2
        assert_matches "$(basename "$part" .scd)"
    done
}

@test "root leaves no file of its own in a person's clone, by make deps or by a build that fails" {
    chown -R nobody: .
    env -u MAKEFLAGS -u BUILD make --dry-run deps
    refute test -e build
    refute --saying 'Error 1' env -u MAKEFLAGS -u BUILD make install DESTDIR="$PWD/root" CC=false
    test -d build/obj
    assert_silent find . -user root
}

@test "what was built with other flags is built again, and only then" {
    local object=build/obj/pam_module/session.o
    unset MAKEFLAGS BUILD
    make --silent "$object"
    make --question "$object"
    run make "$object" PREFIX=/opt/agentsh
    assert_contains /opt/agentsh
    make --question "$object" PREFIX=/opt/agentsh
}

@test "lint fails on a mutation whose text or test has gone" {
    mkdir -p tests/{login,mutations}
    cp "$BATS_TEST_DIRNAME/../mutations/run" tests/mutations
    printf '@%s\n' 'test "it holds" {' >tests/login/one.bats
    echo 'protect();' >one.c
    printf '%s\n' '[one]' 'file = "one.c"' 'old = "protect"' 'test = "login/one.bats: it holds"' >tests/mutations/one.toml
    make -s lint-mutations
    echo 'guard();' >one.c
    refute --saying 'one: its text is in one.c 0 times' make -s lint-mutations
    rm tests/login/one.bats
    refute --saying 'has no test called "it holds"' make -s lint-mutations
}

@test "make deps says that another distribution is unsupported, and lists the libraries" {
    env -u MAKEFLAGS make --dry-run deps
    run unshare --mount sh -c 'mount -t tmpfs tmpfs /etc && exec env -u MAKEFLAGS make deps'
    assert_status 2
    assert_contains 'Only Debian and Ubuntu are supported'
    assert_contains 'libseccomp libcryptsetup'
}
