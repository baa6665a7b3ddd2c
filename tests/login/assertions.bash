# shellcheck shell=bash
# Assertions that print what they got. They change nothing, so they are safe outside the test host.
# shellcheck disable=SC2154 # bats' run sets status and output

fail() {
    echo "$*" >&2
    return 1
}

fail_run() {
    fail "$*"$'\n'"command: ${BATS_RUN_COMMAND-}"$'\n'"status: $status"$'\n'"output: $output${stderr:+$'\n'stderr: $stderr}"
}

assert_status() {
    ((status == $1)) || fail_run "expected status $1"
}

assert_success() {
    assert_status 0
}

assert_failure() {
    ((status != 0)) || fail_run "expected a failure"
}

assert_output() {
    [[ $output == "$1" ]] || fail_run "expected exactly: $1"
}

assert_contains() {
    [[ $output == *"$1"* ]] || fail_run "expected to find: $1"
}

refute_contains() {
    [[ $output != *"$1"* ]] || fail_run "expected not to find: $1"
}

assert_matches() {
    [[ $output =~ $1 ]] || fail_run "expected to match: $1"
}

assert_line() {
    grep -qxF -- "$1" <<<"$output" || fail_run "expected the line: $1"
}

# assert_equal GOT EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2"$'\n'"     got: $1"
}

# refute COMMAND...: bats ignores a failing `! COMMAND`.
refute() {
    ! "$@" || fail "expected to fail: $*"
}

# wait_until COMMAND...: retries until it succeeds, for at most $PATIENCE seconds.
wait_until() {
    local patience=${PATIENCE:-30} said
    local deadline=$((SECONDS + patience))
    until said=$("$@" 2>&1); do
        if ((SECONDS >= deadline)); then
            fail "still failing after $patience s: $*"$'\n'"$said"
            return
        fi
        sleep 0.05
    done
}

# skip_because REASON
skip_because() {
    if [[ ${CI-} == true ]]; then
        fail "can't skip under CI=true: $1"
        return
    fi
    skip "$1"
}
