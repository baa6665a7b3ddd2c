#!/usr/bin/env bats
# The README's example, with the package in place of make install.
# product: deb
load ../lib/package
load ../lib/network
load ../lib/readme
load ../manual/stage

@test "the package installs, and the README's commands print what it shows" {
    refute command -v agentctl
    cp "$PACKAGE" /tmp/agentsh.deb
    apt_get install --no-install-recommends /tmp/agentsh.deb
    set_the_stage
    cd /home/alice
    play README.md '^sudo make '
    grep item.count src/shop/cart.py
    assert_nothing_left
}

@test "the package holds the README, SECURITY.md and the manual, with no dead link" {
    dpkg-deb --extract "$PACKAGE" "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR/usr/share/doc/libpam-agentsh"
    assert_links_lead README.md SECURITY.md docs/*.md
}
