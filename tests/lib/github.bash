# shellcheck shell=bash
# A stand-in for GitHub and GitLab, for the layer "github": see mock_github.py. Load network first.

CODE_HOSTS=({,api.,lfs.}github.com github-cloud.{s3.amazonaws,githubusercontent}.com gitlab.com)

# start_github [NAME...]: as start_servers, which it includes. Its token is $API_KEY, until /root/api.key changes.
start_github() {
    start_servers "${CODE_HOSTS[@]}" "$@"
    ip address add 192.0.2.11 dev lo
    echo "192.0.2.11 ${CODE_HOSTS[*]}" >>/etc/hosts
    touch /var/log/github-changes
    detached setsid --fork python3 -B /src/tests/mocks/mock_github.py
    wait_until test -e /var/log/github
}

# host_repository OWNER/NAME [GIT_INIT_OPTION...]: a new one there, with two commits on main.
host_repository() {
    local work=$BATS_FILE_TMPDIR/hosted number
    rm -rf "/srv/git/$1.git" "$work"
    git init -q -b main "${@:2}" "$work"
    for number in 1 2; do
        echo "$number" >"$work/cart"
        git -C "$work" add cart
        git -C "$work" -c user.name=Alice -c user.email=alice@test commit -qm "Cart $number"
    done
    git clone -q --bare "$work" "/srv/git/$1.git"
    git -C "/srv/git/$1.git" config receive.advertisePushOptions true
    git -C "/srv/git/$1.git" config receive.certNonceSeed made-up
}

# hosted_refs OWNER/NAME: each ref, with its commit's subject.
hosted_refs() {
    git -C "/srv/git/$1.git" for-each-ref --format='%(refname) %(subject)'
}

# What the API has changed, one to a line, as in "pull request alice/shop agent/cart: TITLE" or "deleteRef".
hosted_changes() {
    cat /var/log/github-changes
}
