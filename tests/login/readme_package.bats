#!/usr/bin/env bats
# The README's example, with the package in place of make install.
# product: deb
load package
load readme

@test "the package installs, and the README's commands give a verified agent" {
    refute command -v agentctl
    cp "$PACKAGE" /tmp/agentsh.deb
    apt_get install --no-install-recommends /tmp/agentsh.deb
    assert_example_works "$(first_commands | grep -v '^sudo make ')"
    assert_nothing_left
}
