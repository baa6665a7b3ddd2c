#!/usr/bin/env bats
# on: machine
load ../login/assertions

@test "the demo shows a file that is ciphertext after logout, and back at the next login" {
    run "$BATS_TEST_DIRNAME/../demo"
    assert_success
    assert_matches 'ciphertext.*attack at dawn'
}
