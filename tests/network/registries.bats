#!/usr/bin/env bats
# tier: long
# Each registry's preset, with its real client and a mock of the registry.
# layer: tools
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network

setup_file() {
    start_servers pypi.org files.pythonhosted.org {index,static}.crates.io {proxy,sum}.golang.org repo.maven.apache.org \
        {,api.}github.com
    make_agent bot 'type = tmpfs'
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    empty_logs
}

use() {
    write_policy bot 'type = tmpfs' '[policy]' "use = $1" "${@:2}"
}

# serve PATH: standard input becomes that file of every mock registry.
serve() {
    install -Dm644 /dev/stdin "/srv/$1"
}

# assert_no_upload URL
assert_no_upload() {
    run inside "for method in PUT POST DELETE; do curl -s -o /dev/null -w '%{http_code} ' -X \$method -d x $1; done"
    assert_output '403 403 403 '
    refute grep -E ' (PUT|POST|DELETE) ' /var/log/web
}

@test "pypi: pip installs, and nothing can be uploaded" {
    mkdir tiny-1.dist-info
    echo 'print("tiny works")' >tiny.py
    printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >tiny-1.dist-info/WHEEL
    touch tiny-1.dist-info/RECORD
    python3 -m zipfile -c wheel tiny.py tiny-1.dist-info
    serve packages/tiny-1-py3-none-any.whl <wheel
    serve simple/tiny/index.html <<<'<a href="https://files.pythonhosted.org/packages/tiny-1-py3-none-any.whl">tiny</a>'
    use pypi
    run inside 'cd; pip install -q --target . tiny && python3 -m tiny'
    assert_line 'tiny works'
    assert_no_upload https://pypi.org/simple/tiny/
}

@test "npm: a site's preset points npm at the registry, which serves a scoped package and takes none" {
    mkdir package
    echo '{"name": "@shop/tiny", "version": "1.0.0"}' >package/package.json
    echo 'console.log("tiny works")' >package/index.js
    tar -cz package | serve npm/tiny.tgz
    jq '{name, versions: {(.version): (. + {dist: {tarball: "https://mirror.site.test/npm/tiny.tgz"}})}}' \
        package/package.json | serve npm/@shop/tiny
    agentctl presets add npm https://mirror.site.test/npm/
    use npm
    run inside 'cd; npm install --no-update-notifier @shop/tiny && node -e "require(\"@shop/tiny\")"
        cd node_modules/@shop/tiny; npm publish --no-update-notifier --//mirror.site.test/npm/:_authToken=mine'
    assert_line 'tiny works'
    assert_contains 'add to [service npm]: allow = PUT /npm/@shop/tiny'
    refute grep ' PUT ' /var/log/web
}

# Debian 12's cargo takes the sparse index only when asked. From 1.70 that is the default.
@test "cargo: a crate is fetched, and nothing can be uploaded" {
    mkdir tiny-1.2.3
    printf '[package]\nname = "tiny"\nversion = "1.2.3"\n[lib]\npath = "lib.rs"\n' >tiny-1.2.3/Cargo.toml
    echo '// tiny works' >tiny-1.2.3/lib.rs
    tar -cz tiny-1.2.3 | serve crates/tiny/1.2.3/download
    serve config.json <<<'{"dl": "https://static.crates.io/crates", "api": "https://crates.io"}'
    jq -cn --arg sum "$(sha256sum </srv/crates/tiny/1.2.3/download | cut -c -64)" \
        '{name: "tiny", vers: "1.2.3", deps: [], cksum: $sum, features: {}, yanked: false}' | serve ti/ny/tiny
    use cargo
    run inside 'cd; cargo new -q --vcs none app; cd app; echo "tiny = \"1\"" >>Cargo.toml
        RUSTC_BOOTSTRAP=1 cargo -q -Z sparse-registry fetch && cat ~/.cargo/registry/src/*/tiny-1.2.3/lib.rs'
    assert_line '// tiny works'
    assert_no_upload https://index.crates.io/api/v1/crates/new
}

# publish_module PLACE MODULE: version 1.2.3, below that place of the mock proxy.
publish_module() {
    echo "module $2" | install -D /dev/stdin "$2@v1.2.3/go.mod"
    serve "$1$2/@v/v1.2.3.mod" <"$2@v1.2.3/go.mod"
    serve "$1$2/@v/v1.2.3.info" <<<'{"Version": "v1.2.3"}'
    python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").write(sys.argv[2])' "/srv/$1$2/@v/v1.2.3.zip" "$2@v1.2.3/go.mod"
}

@test "go: a module comes from a well-known host or the proxy's cache, its checksum is asked for, and nothing can be uploaded" {
    publish_module '' github.com/shop/tiny
    publish_module cached-only/ shop.test/cached
    use go
    # No mock can sign for the checksum database.
    run inside 'cd; go mod download github.com/shop/tiny@v1.2.3'
    assert_matches 'sum.golang.org/lookup/github.com/shop/tiny@v1.2.3: 404'
    run inside 'cd; GONOSUMDB=github.com,shop.test go mod download {github.com/shop/tiny,shop.test/cached}@v1.2.3 &&
        cat go/pkg/mod/{github.com/shop/tiny,shop.test/cached}@v1.2.3/go.mod'
    assert_output $'module github.com/shop/tiny\nmodule shop.test/cached'
    assert_no_upload https://proxy.golang.org/github.com/shop/tiny/@v/v2.zip
}

@test "go: a module of another host takes the manual's line" {
    publish_module '' go.example.org/tiny
    use go
    run inside 'cd; GONOSUMDB=go.example.org go mod download go.example.org/tiny@v1.2.3'
    assert_contains 'add to [service go]: allow = GET /go.example.org/tiny/@v/v1.2.3.info'
    refute grep 'GET /go.example.org' /var/log/web
    use go '[service go]' "$(grep -o '^allow = GET /go.example.org.*' /src/docs/agents.md)"
    run inside 'cd; go mod download go.example.org/tiny@v1.2.3'
    assert_matches 'sum.golang.org/lookup/go.example.org/tiny@v1.2.3: 404'
}

@test "maven: a parent is fetched from Central, and nothing can be uploaded" {
    local tiny='<groupId>shop</groupId><artifactId>tiny</artifactId><version>1</version>'
    serve maven2/shop/tiny/1/tiny-1.pom <<<"<project><modelVersion>4.0.0</modelVersion>$tiny<packaging>pom</packaging></project>"
    use maven
    run inside 'cd; cat >pom.xml; mvn --batch-mode validate' \
        <<<"<project><modelVersion>4.0.0</modelVersion><parent>$tiny</parent><artifactId>app</artifactId></project>"
    assert_contains 'Downloaded from central: https://repo.maven.apache.org/maven2/shop/tiny/1/tiny-1.pom'
    assert_contains 'BUILD SUCCESS'
    assert_no_upload https://repo.maven.apache.org/maven2/shop/tiny/2/tiny-2.pom
}

@test "github: git clones and the API reads, and the manual's line allows pushes to one repository" {
    local name push='cd; for name in shop other; do git clone -q https://github.com/alice/$name.git 2>&1 | grep -v empty
        git -C $name -c user.email=bot@test commit -q --allow-empty -m change; git -C $name push -q origin HEAD:agent/a; done'
    for name in shop other; do
        git init -q --bare "/srv/git/alice/$name.git"
    done
    use github
    agentctl secret set bot github </root/api.key
    run inside 'curl -sS https://api.github.com/repos/alice/shop; curl -sS -X DELETE https://api.github.com/repos/alice/shop'
    assert_line '{}'
    assert_contains 'add to [service github-api]: allow = DELETE /repos/alice/shop'
    run inside "$push"
    assert_equal "$(grep -c 'nothing may be pushed' <<<"$output")" 2

    use github '[service github]' "$(grep -o '^push = /alice.*' /src/docs/pushing.md)"
    run inside "$push"
    assert_equal "$(git -C /srv/git/alice/shop.git log --format=%s agent/a)" change
    assert_silent git -C /srv/git/alice/other.git for-each-ref
}
