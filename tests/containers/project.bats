#!/usr/bin/env bats
# In a draft, a project's tests pass against PostgreSQL, under compose and under Testcontainers.
# tier: long
# on: host vm
# layer: testcontainers
# needs: tests/containers/install
# memory: 2048
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/containers

MADE=/src/build/testcontainers

setup_file() {
    start_registry
    /src/tests/containers/publish debian /bin/bash "$MADE/debian.tar.gz"
    /src/tests/containers/publish postgres /start "$MADE/postgres.tar.gz"
    serve_files "$MADE/mirror"
    install -d /srv/modules
    tar -C /srv/modules --no-same-owner --exclude=ssh2/test -xf "$MADE/modules.tar"
    make_people 'size = 2G' '[policy]' 'use = containers' '[filesystem]' 'read = /srv/modules/node_modules:/node_modules' \
        '[service mirror]' 'url = https://mirror.site.test' 'allow = GET /*'
    cp -r /src/tests/containers/shop /home/alice
    chown -R alice: /home/alice/shop
    cd /home/alice/shop || return
    alice 'git init -q; git add .; git commit -qm first'
}

setup() {
    cd /home/alice/shop || return
}

@test "it pulls from the registry" {
    run bot 'docker pull -q postgres debian; docker images --format "{{.Repository}}"'
    assert_line docker.io/library/postgres
    assert_line docker.io/library/debian
}

@test "it builds an image that installs a package from the mirror" {
    run bot 'docker compose build; docker run --rm "$(docker images -q --filter "reference=*app")" hello'
    assert_success
    assert_line 'Hello, world!'
}

@test "its tests pass under compose" {
    run bot 'docker compose run --rm -T app; node cart.mjs; ps -o uid= -C postgres | sort -u; docker compose down -t 0'
    assert_success
    assert_line 'found db by its name'
    assert_line 'the cart adds up'
    assert_line $(($(first_id bot) + 998))
}

@test "its tests pass under Testcontainers, with no setting" {
    run bot 'node cart.mjs own'
    assert_success
    assert_line 'the cart adds up'
}

@test "a container is held to the account's limit on memory" {
    write_policy bot 'hold = 1h' '[policy]' 'use = containers' '[limits]' 'memory = 400M'
    run bot 'docker run --rm busybox sh -c "for size in 20 900; do dd if=/dev/zero of=/dev/null bs=\${size}M count=1; echo \$size: \$?; done"'
    assert_line '20: 0'
    assert_line '900: 137'
}
