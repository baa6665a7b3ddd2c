#!/usr/bin/env bats
# tests/promises.md names the tests of each promise in SECURITY.md.
# on: machine
# shellcheck disable=SC2016 # the backquotes are Markdown's
load ../lib/assertions

PROMISES=$BATS_TEST_DIRNAME/../../SECURITY.md
MAP=$BATS_TEST_DIRNAME/../promises.md
CITATION='`[a-z]+/[a-z_]+\.bats`: "[^"]+"'

@test "the promises are the headings of the map, and each has a row" {
    run sed -nE 's/^- (\*\*(.*)\.\*\*)?.*/\2/p' "$PROMISES"
    assert_line 'Every way in is confined'
    assert_output "$(awk '/^## / { promise = substr($0, 4) } /\.bats`: "/ && !seen[promise]++ { print promise }' "$MAP")"
}

@test "every row of the map names a test" {
    refute grep -Ev "^([^|]|$|\|---|\| Promise \||\| [^|]+ \| $CITATION(<br>$CITATION)* \|$)" "$MAP"
}

@test "every test that the map names exists" {
    run grep -Eo "$CITATION" "$MAP"
    assert_success
    for citation in "${lines[@]//\`/}"; do
        grep -qxF "@test ${citation#*: } {" "$BATS_TEST_DIRNAME/../${citation%%:*}" ||
            fail "tests/promises.md names a test that doesn't exist: $citation"
    done
}
