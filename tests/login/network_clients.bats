#!/usr/bin/env bats
# layer: work
load helpers
load network

setup_file() {
    start_servers
    make_agent bot 'type = tmpfs'
    allow 'files.site.test:443 files.site.test:80'
}

@test "pip installs from an allowed index" {
    mkdir -p /srv/simple/tiny "$BATS_TEST_TMPDIR/tiny-1.dist-info"
    cd "$BATS_TEST_TMPDIR"
    echo 'print("tiny works")' >tiny.py
    printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >tiny-1.dist-info/WHEEL
    touch tiny-1.dist-info/RECORD
    python3 -m zipfile -c /srv/simple/tiny/tiny-1-py3-none-any.whl tiny.py tiny-1.dist-info
    run inside 'cd; pip install -q --target . --index-url https://files.site.test/simple tiny && python3 -m tiny'
    assert_line 'tiny works'
}

@test "npm installs from an allowed registry" {
    mkdir "$BATS_TEST_TMPDIR/package"
    cd "$BATS_TEST_TMPDIR"
    echo '{"name": "tiny", "version": "1.0.0"}' >package/package.json
    echo 'console.log("tiny works")' >package/index.js
    tar -czf /srv/tiny.tgz package
    jq '{name, versions: {(.version): (. + {dist: {tarball: "https://files.site.test/tiny.tgz"}})}}' \
        package/package.json >/srv/tiny
    run inside 'cd; npm install --no-audit --no-update-notifier --registry https://files.site.test tiny &&
        node -e "require(\"tiny\")"'
    assert_line 'tiny works'
}

@test "node's fetch reaches an allowed host and the sandbox's own server, and no other" {
    run inside 'node --no-warnings' <<'EOF'
const get = url => fetch(url).then(answer => answer.text(), () => 'refused\n');
const own = require('http').createServer((_, answer) => answer.end('own\n')).listen(0, async () => {
    for (const url of ['https://files.site.test', 'http://files.site.test', 'https://other.site.test',
                       `http://localhost:${own.address().port}`])
        process.stdout.write(await get(url));
    process.exit();
});
EOF
    assert_output $'served by 192.0.2.10\nserved by 192.0.2.10\nrefused\nown'
}
