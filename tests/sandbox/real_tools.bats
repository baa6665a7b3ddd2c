#!/usr/bin/env bats
# layer: work
# tier: long
# Real tools under the default policy. Only the volume's size differs, and it stays unlocked between tests.
load ../lib/helpers

setup_file() {
    make_agent bot 'size = 512M' 'hold = 10m'
}

teardown_file() {
    agentctl stop bot
}

# inside <<SCRIPT: runs it over ssh, in a new directory of the workspace, and requires success.
inside() {
    run ssh bot@localhost "set -euo pipefail; cd \"\$(mktemp -d -p ~)\"; $(cat)"
    assert_success
}

@test "git clones, commits, adds a worktree, and takes a push over ssh" {
    ssh bot@localhost git init -q --bare -b main project.git
    cd "$BATS_TEST_TMPDIR"
    git init -q -b main .
    git -c user.name=Tester -c user.email=tester@example.org commit -q --allow-empty -m 'from outside'
    git push -q bot@localhost:project.git main
    inside <<'END'
        git clone -q ~/project.git copy && cd copy
        git config user.email bot@example.org
        git worktree add -q ../side -b side && cd ../side
        echo text >file && git add file && git commit -qm 'from inside' && git push -q origin side
END
    git fetch -q bot@localhost:project.git side
    run git log --format='%an: %s' FETCH_HEAD
    assert_output $'bot: from inside\nTester: from outside'
}

@test "make and cc build a program, in parallel" {
    inside <<'END'
        echo 'int answer(void) { return 42; }' >answer.c
        printf '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%%d\\n", answer()); }\n' >main.c
        echo 'main: main.o answer.o' >Makefile
        make -s -j2 && ./main | awk '{ print $1 + 1 }'
END
    assert_output 43
}

@test "gdb stops at a breakpoint, and strace follows a child" {
    inside <<'END'
        echo 'int twice(int n) { return 2 * n; } int main(void) { return twice(21) - 42; }' >main.c
        cc -g main.c
        gdb -q -batch -ex 'break twice' -ex run -ex 'print n' -ex continue ./a.out
        strace -f -e trace=mkdir,mkdirat sh -c 'mkdir made; true'
END
    assert_line "\$1 = 21"
    assert_contains 'exited normally'
    refute_contains 'Error disabling address space randomization'
    assert_matches 'mkdir.*"made".* = 0'
}

@test "AddressSanitizer runs, and finds a leak" {
    inside <<'END'
        echo 'void *malloc(unsigned long); int main(void) { for (int i = 0; i < 9; i++) malloc(7); }' >leak.c
        cc -fsanitize=address leak.c
        ./a.out || true
END
    assert_contains 'LeakSanitizer: detected memory leaks'
}

@test "Python makes a venv, installs a wheel, and runs threads and processes" {
    inside <<'END'
        mkdir demo-1.dist-info
        echo 'VALUE = 7' >demo.py
        printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' >demo-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >demo-1.dist-info/WHEEL
        touch demo-1.dist-info/RECORD
        python3 -m zipfile -c demo-1-py3-none-any.whl demo.py demo-1.dist-info && rm -r demo.py demo-1.dist-info
        python3 -m venv venv && venv/bin/pip -q install --no-index demo-1-py3-none-any.whl
        venv/bin/python -c '
import concurrent.futures, demo, multiprocessing
print(sum(concurrent.futures.ThreadPoolExecutor(2).map(abs, [-1, -2])), sum(multiprocessing.Pool(2).map(abs, [-4, -5])), demo.VALUE)'
END
    assert_output '3 9 7'
}

@test "Python trusts the same authorities as on the host" {
    local count='python3 -c "import ssl; print(len(ssl.create_default_context().get_ca_certs()))"'
    inside <<<"$count"
    ((output > 50))
    assert_output "$(sh -c "$count")"
}

@test "npm installs a package and runs a script, with its cache in the home" {
    inside <<'END'
        mkdir library app
        echo '{"name": "library", "version": "1.0.0"}' >library/package.json
        echo 'module.exports = Object.keys(require("os").networkInterfaces())' >library/index.js
        echo '{"scripts": {"start": "node -p \"require(process.argv[1]).join()\" library"}}' >app/package.json
        npm pack --silent ./library >/dev/null && cd app
        npm install --silent --offline ../library-1.0.0.tgz && npm start --silent && test -d ~/.npm/_cacache
END
    assert_output lo
}

@test "Java compiles, resolves its own host, and has its trust store" {
    inside <<'END'
        cat >Main.java <<'JAVA'
import javax.net.ssl.*;
class Main {
    public static void main(String[] arguments) throws Exception {
        var factory = TrustManagerFactory.getInstance("PKIX");
        factory.init((java.security.KeyStore) null);
        int trusted = ((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers().length;
        System.out.println(java.net.InetAddress.getLocalHost() + " " + (trusted > 50) + " " + System.getProperty("user.home"));
    }
}
JAVA
        java Main.java
END
    assert_output 'agentsh/127.0.0.1 true /workspace'
}

@test "man shows a page" {
    inside <<<'man 1 ssh'
    assert_contains 'OpenSSH remote login client'
}

@test "tmux runs a command in a window" {
    inside <<'END'
        tmux new -d 'tty >name; tmux wait-for -S done' \; wait-for done && cat name
END
    assert_matches '^/dev/pts/[0-9]+$'
}

@test "headless Chromium renders a page from a server on localhost" {
    inside <<'END'
        echo '<p id=p></p><script>p.textContent = 6 * 7</script>' >index.html
        python3 -m http.server -b 127.0.0.1 8000 2>/dev/null >&2 &
        curl -sS --retry 20 --retry-connrefused --retry-delay 1 localhost:8000 2>/dev/null | grep -c script
        chromium --headless --no-sandbox --disable-gpu --screenshot=page.png --dump-dom http://localhost:8000 2>log ||
            cat log
        head -c 4 page.png | tail -c 3
        kill %1
END
    assert_line 1
    assert_contains '<p id="p">42</p>'
    assert_contains PNG
}

@test "Ansible's ping, copy and command modules work" {
    cat >"$BATS_TEST_TMPDIR/play.yml" <<'END'
- hosts: all
  gather_facts: false
  tasks:
    - ping:
    - copy: {content: from ansible, dest: ~/copied}
    - command: cp copied commanded
END
    export LC_ALL=C.UTF-8 ANSIBLE_PYTHON_INTERPRETER=/usr/bin/python3 ANSIBLE_SSH_ARGS=
    run ansible-playbook -i 127.0.0.1, -c ssh -u bot "$BATS_TEST_TMPDIR/play.yml" </dev/null
    assert_success
    run ssh bot@localhost cat commanded
    assert_output 'from ansible'
}
