#!/usr/bin/env bats
# on: machine
load ../login/assertions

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
