#!/usr/bin/env bats
# on: machine
load ../login/assertions

LINT=$BATS_TEST_DIRNAME/../lint-includes

# source_file PATH [HEADER...]
source_file() {
    mkdir -p "$(dirname "$1")"
    touch "$1"
    for header in "${@:2}"; do
        echo "#include \"$header\"" >>"$1"
    done
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    source_file agentsh/base/text.h
    source_file agentsh/storage/image.h base/text.h
    source_file agentsh/ctl/common/cli.h base/text.h
    source_file agentsh/ctl/setup/add.h ctl/common/cli.h storage/image.h
    source_file agentsh/ctl/main.c ctl/setup/add.h
    source_file pam_module/module.h base/text.h
    source_file pam_module/main.c module.h
}

@test "folders that depend one way pass, and each may have a main.c" {
    "$LINT"
}

@test "a circle between folders fails, and each include in it is named" {
    source_file agentsh/storage/loop_device.c ctl/common/cli.h
    run "$LINT"
    assert_status 1
    assert_contains 'agentsh/ctl -> agentsh/storage'
    assert_contains 'agentsh/storage/loop_device.c includes agentsh/ctl/common/cli.h'
    assert_contains 'agentsh/ctl/setup/add.h includes agentsh/storage/image.h'
}

@test "a circle between sub-folders, or with the folder above, fails" {
    source_file agentsh/ctl/common/cli.c ctl/setup/add.h
    refute --saying 'agentsh/ctl/common -> agentsh/ctl/setup' "$LINT"
    rm agentsh/ctl/common/cli.c
    source_file agentsh/ctl/top.h
    source_file agentsh/ctl/setup/add.c ctl/top.h
    refute --saying 'agentsh/ctl/setup/add.c includes agentsh/ctl/top.h' "$LINT"
}

@test "a circle through the module fails, even by a relative path" {
    source_file agentsh/base/text.c ../../pam_module/module.h
    refute --saying 'agentsh/base/text.c includes pam_module/module.h' "$LINT"
}

@test "two files of one name fail, and both are named" {
    source_file pam_module/text.h
    refute --saying 'one name: agentsh/base/text.h, pam_module/text.h' "$LINT"
}

@test "it doesn't pass for want of sources" {
    cd agentsh
    refute --saying 'top of the tree' "$LINT"
}
