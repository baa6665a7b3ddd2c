#!/usr/bin/env bats
# Real package managers and language runtimes get through the gateway with no setting.
# layer: work
# tier: long
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network

setup_file() {
    start_servers
    make_agent bot 'type = tmpfs'
    allow 'files.site.test:443 files.site.test:80 db.site.test:5432' \
        '[service mirror]' 'url = https://mirror.site.test' 'allow = GET /*' \
        '[service api]' 'url = https://api.site.test' 'header = x-api-key: %s'
    agentctl secret set bot api </root/api.key
}

BOTH=$'served by 192.0.2.10\nhello from the API'

@test "pip installs from an allowed index, and from a service" {
    mkdir -p /srv/simple/tiny "$BATS_TEST_TMPDIR/tiny-1.dist-info"
    cd "$BATS_TEST_TMPDIR"
    echo 'print("tiny works")' >tiny.py
    printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >tiny-1.dist-info/WHEEL
    touch tiny-1.dist-info/RECORD
    python3 -m zipfile -c /srv/simple/tiny/tiny-1-py3-none-any.whl tiny.py tiny-1.dist-info
    for host in files mirror; do
        run inside "cd; pip install -q --target . --index-url https://$host.site.test/simple tiny && python3 -m tiny"
        assert_line 'tiny works'
    done
}

@test "npm installs a scoped package from a service, with its archive on an allowed host" {
    mkdir "$BATS_TEST_TMPDIR/package"
    cd "$BATS_TEST_TMPDIR"
    echo '{"name": "@shop/tiny", "version": "1.0.0"}' >package/package.json
    echo 'console.log("tiny works")' >package/index.js
    tar -czf /srv/tiny.tgz package
    jq '{name, versions: {(.version): (. + {dist: {tarball: "https://files.site.test/tiny.tgz"}})}}' \
        package/package.json | install -Dm644 /dev/stdin /srv/@shop/tiny
    run inside 'cd; npm install --no-audit --no-update-notifier --registry https://mirror.site.test @shop/tiny &&
        node -e "require(\"@shop/tiny\")"'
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
    assert_equal "$(grep -v '^agentsh: other.site.test: not in' <<<"$output")" $'served by 192.0.2.10\nserved by 192.0.2.10\nrefused\nown'
}

@test "node starts beside a package.json that is empty or in conflict" {
    run inside 'cd; for text in "" "<<<<<<< HEAD"; do
        printf %s "$text" >package.json; echo "console.log(42)" >run.cjs; node run.cjs; done; rm package.json'
    assert_output $'42\n42'
}

@test "Chromium trusts a service" {
    run inside 'chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --dump-dom https://api.site.test/v1/models 2>/dev/null'
    assert_contains 'hello from the API'
}

@test "node's https and http2 modules, which know of no proxy, need no setting" {
    run directly 'node --no-warnings' <<'EOF'
require('https').get('https://files.site.test', answer => answer.on('end', () => {
    const api = require('http2').connect('https://api.site.test');
    api.request({':path': '/v1/models'}).on('end', () => api.close()).pipe(process.stdout);
}).pipe(process.stdout));
EOF
    assert_output "$BOTH"
}

@test "Python's ssl, requests and httpx need no setting" {
    for get in 'urllib.request.urlopen(url).read().decode()' 'requests.get(url).text' 'httpx.get(url).text'; do
        for how in inside directly; do
            run "$how" python3 <<<"import ${get%%.[gu]*}, urllib.request
for url in 'https://files.site.test', 'https://api.site.test/v1/models': print($get, end='')"
            assert_output "$BOTH"
        done
    done
}

@test "Java needs no setting" {
    run inside 'cd; cat >Get.java; java Get.java https://files.site.test https://api.site.test/v1/models' <<'EOF'
import java.net.URI;
import java.net.http.*;

class Get {
    public static void main(String[] urls) throws Exception {
        for (var url : urls)
            System.out.print(HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(url)).build(),
                                                             HttpResponse.BodyHandlers.ofString()).body());
    }
}
EOF
    assert_output "$BOTH"
}

@test "Go needs no setting" {
    mkdir -p /srv/shop.test/tiny/@v
    echo v1.2.3 >/srv/shop.test/tiny/@v/list
    echo '{"Version": "v1.2.3"}' >/srv/shop.test/tiny/@v/v1.2.3.info
    echo 'module shop.test/tiny' >/srv/shop.test/tiny/@v/v1.2.3.mod
    for host in files mirror; do
        run directly "cd; GONOSUMDB='*' GOFLAGS=-mod=mod GOPROXY=https://$host.site.test go list -m -versions shop.test/tiny"
        assert_output 'shop.test/tiny v1.2.3'
    done
}

@test "cargo needs no setting" {
    git init -q -b main /srv/crate
    printf '[package]\nname = "tiny"\nversion = "1.2.3"\n[lib]\npath = "lib.rs"\n' >/srv/crate/Cargo.toml
    git -C /srv/crate add .
    git -C /srv/crate -c user.email=root@test commit -qm tiny
    git clone -q --bare /srv/crate /srv/git/tiny.git
    allow '' '[service git]' 'url = https://code.site.test' 'basic = x-access-token' 'key = /root/git.key'
    install -m 600 /root/api.key /root/git.key
    run inside 'cd; cargo new -q --vcs none app; cd app; echo "tiny = { git = \"https://code.site.test/tiny.git\" }" >>Cargo.toml
        cargo -q generate-lockfile && grep -A 1 "name = \"tiny\"" Cargo.lock'
    assert_line 'version = "1.2.3"'
}

@test "psql reaches an allowed database, with TLS and without, and can name no other" {
    allow db.site.test:5432
    pg_createcluster --start -o listen_addresses='*' -p 5432 "$(ls /usr/lib/postgresql)" test -- --no-sync -A trust 3>&-
    echo 'host all all all trust' >>"$(echo /etc/postgresql/*/test/pg_hba.conf)"
    pg_ctlcluster "$(ls /usr/lib/postgresql)" test reload
    run inside 'for mode in disable require; do
        psql -At "host=db.site.test user=postgres sslmode=$mode" -c "select ssl from pg_stat_ssl where pid = pg_backend_pid()"; done'
    assert_output $'f\nt'
    run inside 'psql "host=neighbour.site.test hostaddr=$(getent hosts db.site.test | cut -d " " -f 1) sslmode=require"'
    assert_failure
    wait_until grep -q '"host":"neighbour.site.test".*not the host dialled' "$AUDIT_LOG"
}
