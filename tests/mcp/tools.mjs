// Scenarios for the official client. Each starts with an empty workspace.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";

const OUTSIDE = /outside the allowed paths; use a path within: \/workspace, .*\/output/;
const FILE_TOOLS = "read_file write_file edit_file list_directory search create_directory move delete sandbox_info".split(" ");

async function until(condition) {
  for (const deadline = Date.now() + 30000; !(await condition()); await pause(20)) {
    assert.ok(Date.now() < deadline, `never true: ${condition}`);
  }
}

const names = async (ok, path) => (await ok("list_directory", { path })).entries.map((entry) => entry.name);
// From the host, since the server's own processes are hidden inside the sandbox.
const count = (pattern) => parseInt(spawnSync("pgrep", ["-u", "bot", "-cxf", pattern]).stdout);

async function useFileTools({ ok }) {
  assert.equal((await ok("create_directory", { path: "a/b" })).created, true);
  await ok("write_file", { path: "a/b/c.txt", content: "one\ntwo\n" });
  await ok("edit_file", { path: "a/b/c.txt", old_text: "two", new_text: "2" });
  await ok("move", { source: "a/b/c.txt", destination: "a/d.txt" });
  assert.equal((await ok("read_file", { path: "/workspace/a/d.txt" })).content, "one\n2\n");
  assert.deepEqual((await ok("search", { pattern: "2" })).matches, [{ path: "/workspace/a/d.txt", line: 2, text: "2" }]);
  assert.deepEqual(await names(ok, "a"), ["b", "d.txt"]);
  await ok("delete", { path: "a", recursive: true });
  assert.deepEqual(await names(ok, "."), []);
  assert.equal((await ok("sandbox_info")).workspace.path, "/workspace");
}

export const scenarios = {
  async catalogue(session) {
    const { client, tools, ok, refused, call, sh } = session;
    const hinted = (hint) => tools.filter((tool) => tool.annotations[hint]).map((tool) => tool.name);
    assert.deepEqual(tools.map((tool) => tool.name), [...FILE_TOOLS, "run_command", "recent_refusals"]);
    assert.deepEqual(hinted("readOnlyHint"), ["read_file", "list_directory", "search", "sandbox_info", "recent_refusals"]);
    assert.deepEqual(hinted("destructiveHint"), ["write_file", "edit_file", "move", "delete", "run_command"]);
    await client.ping();
    await useFileTools(session);
    assert.equal((await ok("sandbox_info")).workspace.type, "luks");
    assert.equal(await sh("id -un; hostname"), "bot\nagentsh\n");

    await refused("read_file", {}, /"path" is missing/);
    await refused("read_file", { file: "x" }, /unknown argument "file"; this tool takes: path, offset/);
    await refused("read_file", { path: 1 }, /"path" must be a string/);
    await refused("read_file", { path: "x", length: 0 }, /integer from 1 to 524288/);
    await refused("read_file", { path: "x", encoding: "hex" }, /one of: auto, utf-8, base64/);
    await assert.rejects(call("format_disk", {}), { code: -32602 });
  },

  async stateless(session) {
    assert.equal(session.client.getNegotiatedProtocolVersion(), "2026-07-28");
    await useFileTools(session);
    assert.equal(await session.sh("id -un"), "bot\n");
    await session.refused("read_file", { path: "/etc/passwd" }, OUTSIDE);
  },

  async reading({ ok, refused, call, sh }) {
    const read = (input) => ok("read_file", { path: "f", ...input });
    const text = '"},"isError":true}\n\\u0041 \\ \x1b[2J \x7f\u0085\u2028 é 😀\r\n{"jsonrpc":"2.0","id":1}\n';
    await ok("write_file", { path: "f", content: text });
    assert.equal((await call("read_file", { path: "f" })).content[0].text, text);
    assert.equal(await sh("cat f"), text);

    await ok("write_file", { path: "f", content: "a\nbb\né€\nlast" });
    assert.equal((await read({ offset: 2, length: 2 })).content, "bb");
    assert.equal((await read({ start_line: 2, line_count: 2 })).content, "bb\né€\n");
    assert.equal((await read({ start_line: 4 })).next_offset, undefined);
    assert.equal((await read({ start_line: 9 })).content, "");
    assert.equal((await read({ offset: 999 })).content, "");
    const cut = await read({ offset: 5, length: 3 });
    assert.deepEqual([cut.content, cut.next_offset], ["é", 7]);

    const binary = Buffer.from(Array.from({ length: 256 }, (_, i) => 255 - i)).toString("base64");
    await ok("write_file", { path: "f", content: binary, encoding: "base64" });
    const got = await read({});
    assert.deepEqual([got.encoding, got.content, got.size], ["base64", binary, 256]);
    await refused("read_file", { path: "f", encoding: "utf-8" }, /invalid UTF-8 at offset 0.*base64/);

    await sh("head -c 600000 /dev/zero | tr '\\0' '\\1' >f");
    assert.equal((await read({ length: 524288 })).content, "\x01".repeat(524288));
    await refused("read_file", { path: "nothing" }, /No such file/);
    await refused("read_file", { path: "." }, /is a directory.*list_directory/);

    await sh("mkfifo pipe; echo x >$'bad\\xffname'");
    await refused("read_file", { path: "pipe" }, /is a fifo/);
    await refused("write_file", { path: "pipe", content: "" }, /is a fifo/);
    await refused("edit_file", { path: "pipe", old_text: "a", new_text: "b" }, /is a fifo/);
    await refused("list_directory", { path: "pipe" }, /Not a directory/);
    assert.equal((await ok("search", { pattern: "x" })).matches[0].path, "/workspace/bad\ufffdname");
    const page = await ok("list_directory", { limit: 2 });
    assert.match(page.entries[0].error, /not valid UTF-8/);
    assert.deepEqual((await ok("list_directory", { offset: page.next_offset })).entries, [{ name: "pipe", type: "fifo" }]);
  },

  async writing({ ok, refused, sh }) {
    await ok("write_file", { path: "new/f", content: "aaa b b" });
    await sh("chmod 751 new/f; ln new/f old");
    await ok("write_file", { path: "new/f", content: "aaa c c" });
    assert.equal(await sh("stat -c %a new/f; cat old; ls -A new"), "751\naaa b bf\n");
    await refused("write_file", { path: "new/f", content: "a=b", encoding: "base64" }, /not base64/);

    const edit = (old_text, more) => ({ path: "new/f", old_text, new_text: "$&", ...more });
    await refused("edit_file", edit("c"), /more than once/);
    await refused("edit_file", edit("aa"), /more than once/);
    await refused("edit_file", edit("z"), /isn't in the file/);
    await refused("edit_file", edit(""), /is empty/);
    assert.equal((await ok("edit_file", edit("c", { replace_all: true }))).replacements, 2);
    await sh("chmod 444 new/f");
    await refused("write_file", { path: "new/f", content: "" }, /Permission denied/);
    assert.equal(await sh("cat new/f"), "aaa $& $&");

    const words = Array.from({ length: 30 }, (_, i) => `<${i}>`);
    await Promise.all([
      ok("write_file", { path: "many", content: words.join("") }),
      ...words.map((old_text) => ok("edit_file", { path: "many", old_text, new_text: "." })),
    ]);
    assert.equal(await sh("cat many"), ".".repeat(30));

    await ok("write_file", { path: "/small/f", content: "kept" });
    await sh("cat /dev/zero >/small/fill || true");
    await refused("write_file", { path: "/small/f", content: "x".repeat(1 << 20) }, /No space left/);
    await refused("move", { source: "many", destination: "/small/many" }, /No space left/);
    assert.equal(await sh("rm /small/fill; ls -A /small many; cat /small/f"), "many\n\n/small:\nf\nkept");

    await refused("move", { source: "many", destination: "old" }, /already exists/);
    await ok("move", { source: "many", destination: "old", overwrite: true });
    await refused("move", { source: "new", destination: "new/inner" }, /into itself/);
    await refused("create_directory", { path: "old" }, /already a file/);
    await sh("ln -s f new/link");
    await ok("move", { source: "new", destination: "/output/moved" });
    assert.equal(await sh("ls; cd /output/moved; stat -c %a f; readlink link; cat f"), "old\n444\nf\naaa $& $&");
    await refused("delete", { path: "/output/moved" }, /not empty.*recursive/);
    await ok("delete", { path: "/output/moved", recursive: true });
  },

  async searching({ ok, refused, sh }) {
    const found = async (input) => (await ok("search", input)).matches.map((match) => `${match.path.slice(11)}:${match.line ?? ""}`);
    await sh(`mkdir -p src/deep; printf 'x\\nA.b É\\naxb' >src/a.c; echo a.b >src/deep/b.h; printf 'a.b\\0' >binary
      ln -s /etc out; { head -c 1048574 /dev/zero | tr '\\0' -; echo needle; echo needle; } >long`);
    assert.deepEqual(await found({ pattern: "a.b" }), ["src/deep/b.h:1"]);
    assert.deepEqual(await found({ pattern: "a.B é", ignore_case: true }), ["src/a.c:2"]);
    assert.deepEqual(await found({ pattern: "^a.b$", regex: true }), ["src/a.c:3", "src/deep/b.h:1"]);
    assert.deepEqual(await found({ pattern: "b", glob: "*.h" }), ["src/deep/b.h:1"]);
    assert.deepEqual(await found({ glob: "**/*.c", path: "src" }), ["src/a.c:"]);
    assert.deepEqual(await found({ pattern: "needle", path: "long" }), ["long:1", "long:2"]);
    assert.match(await sh("grep root out/passwd"), /root/);
    assert.deepEqual(await ok("search", { pattern: "root" }), { matches: [], truncated: false, skipped: 1 });
    assert.equal((await ok("search", { glob: "*", limit: 2 })).truncated, true);
    await refused("search", { pattern: "(", regex: true }, /not a POSIX extended regular expression/);
    await refused("search", {}, /give "pattern"/);
  },

  async refusals({ ok, refused, sh }) {
    // The kernel lets the account reach all of these, so each refusal is the server's own.
    await sh(`mkdir /tmp/d; echo secret >/tmp/d/f; echo mine >mine; ln -s /tmp/d abs; ln -s ../tmp/d rel; ln -s abs chain
      ln -s /proc/self/root/tmp/d magic; ln -s /tmp/d/new dangling; ln -s /tmp/d/f last; ln -s loop loop`);
    for (const directory of ["/tmp/d", "../tmp/d", "/workspace/../tmp/d", "/input/../tmp/d", "abs", "rel", "chain", "magic", "/proc/self/root/tmp/d", "/proc/self/cwd/abs"]) {
      const path = `${directory}/f`;
      assert.equal(await sh(`cat ${path}`), "secret\n");
      await refused("read_file", { path }, OUTSIDE);
      await refused("write_file", { path, content: "" }, OUTSIDE);
      await refused("edit_file", { path, old_text: "secret", new_text: "" }, OUTSIDE);
      await refused("delete", { path }, OUTSIDE);
      await refused("move", { source: path, destination: "taken" }, OUTSIDE);
      await refused("move", { source: "mine", destination: path, overwrite: true }, OUTSIDE);
      await refused("create_directory", { path: `${directory}/new` }, OUTSIDE);
      await refused("list_directory", { path: directory }, OUTSIDE);
      await refused("search", { path: directory, pattern: "secret" }, OUTSIDE);
      await refused("run_command", { directory, command: "true" }, OUTSIDE);
    }
    for (const path of ["..", "/", "/etc/passwd", "/workspace-other/f", "/input-other", "/deep", "/deep/other", "last", "dangling", "/proc/self/fd/0"]) {
      await refused("read_file", { path }, OUTSIDE);
      await refused("write_file", { path, content: "" }, OUTSIDE);
    }
    await refused("read_file", { path: "mine\0.txt" }, /NUL/);
    await refused("read_file", { path: "" }, /a path has 1 to/);
    await refused("read_file", { path: "x".repeat(300) }, /too long/);
    await refused("read_file", { path: "loop" }, /form a loop/);
    await refused("write_file", { path: "absent/../../tmp/d/f", content: "" }, /No such file/);
    await refused("delete", { path: "/workspace", recursive: true }, /sandbox provides/);

    await sh("mkdir holder; ln -s /tmp/d holder/link");
    await ok("delete", { path: "holder", recursive: true });
    await ok("delete", { path: "abs/", recursive: true });
    assert.equal(await sh("ls /tmp/d; cat /tmp/d/f mine"), "f\nsecret\nmine\n");
  },

  async grants({ ok, refused, sh }) {
    const read = async (path) => (await ok("read_file", { path })).content;
    await sh(`mkdir d; echo mine >d/f; ln -s d rel; ln -s /workspace/d/f abs; ln -s ../input across
      ln -s /deep/er/doc far; ln -s /output/made dangling`);
    for (const path of ["rel/f", "abs", "d/../d/./f", "~/d/f"]) {
      assert.equal(await read(path), "mine\n");
    }
    for (const path of ["/input/doc", "across/doc", "far", "/output/kept/doc"]) {
      assert.equal(await read(path), "given\n");
      await refused("write_file", { path, content: "" }, /is read-only; use a path within: \/workspace/);
    }
    await refused("delete", { path: "/input/doc" }, /read-only/);
    await refused("move", { source: "/input/doc", destination: "doc" }, /read-only/);
    await refused("delete", { path: "/output", recursive: true }, /sandbox provides/);

    await ok("write_file", { path: "abs", content: "through" });
    await ok("write_file", { path: "dangling", content: "made" });
    assert.equal(await sh("readlink abs; cat d/f /output/made; rm /output/made"), "/workspace/d/f\nthroughmade");

    assert.equal((await ok("write_file", { path: "/single", content: "a long line" })).atomic, false);
    await ok("edit_file", { path: "/single", old_text: " long", new_text: "" });
    assert.equal(await read("/single"), "a line");
    await refused("delete", { path: "/single" }, /sandbox provides/);
  },

  async swapping({ call, ok, sh }) {
    await sh("mkdir /tmp/d d; echo secret >/tmp/d/f; echo mine >d/f; ln -s /tmp/d other");
    const swap = "import ctypes\nc = ctypes.CDLL(None)\nwhile True: c.renameat2(-100, b'd', -100, b'other', 2)";
    await ok("write_file", { path: "swap.py", content: swap });
    const swapper = await sh("python3 swap.py &>/dev/null & echo $!");
    const seen = { read: 0, refused: 0 };
    await until(async () => {
      const results = await Promise.all(Array.from({ length: 20 }, () => call("read_file", { path: "d/f" })));
      for (const result of results) {
        assert.match(result.content[0].text, result.isError ? /symbolic link|Not a directory/ : /^mine\n$/);
        seen[result.isError ? "refused" : "read"]++;
      }
      await call("write_file", { path: "d/planted", content: "" });
      return seen.read >= 100 && seen.refused >= 100;
    });
    assert.equal(await sh(`kill ${swapper.trim()}; ls -A /tmp/d`), "f\n");
  },

  async commands({ ok, refused, sh }) {
    const failed = await refused("run_command", { command: "echo out; echo err >/dev/stderr; exit 3" }, /"exit_status":3/);
    assert.deepEqual(failed, { exit_status: 3, timed_out: false, stdout: "out\n", stderr: "err\n", truncated: false });
    assert.equal((await refused("run_command", { command: "kill $$" }, /"exit_status":143/)).signal, 15);
    assert.equal(await sh("cat; printf 'a\\xff\\0b'"), "a\ufffd\0b");
    assert.equal(await sh("yes | head -1; grep SigBlk /proc/self/status; ls /proc/self/fd"), "y\nSigBlk:\t0000000000000000\n0\n1\n2\n3\n");
    assert.equal((await ok("run_command", { command: "pwd", directory: "/input" })).stdout, "/input\n");

    const stdin = `start${"-".repeat(1 << 20)}final`;
    const capped = await ok("run_command", { command: "cat", stdin, max_output_bytes: 10 });
    assert.deepEqual([capped.stdout, capped.truncated], ["start\n[1048576 bytes left out]\nfinal", true]);
    await ok("run_command", { command: "true", stdin });

    assert.equal(await sh("sleep 701 & echo started"), "started\n");
    await until(() => count("sleep 701") === 1);
    await refused("run_command", { command: "sleep 702 & yes", timeout_seconds: 1 }, /"timed_out":true/);
    await until(() => count("sleep 702|yes") === 0);
  },

  async cancelling({ client, call, ok, sh }) {
    await sh("head -c 900000 /dev/zero | tr '\\0' a >slow");
    const control = new AbortController();
    const pending = [
      call("run_command", { command: "trap '' TERM; sleep 703 & sleep 703" }, { signal: control.signal }),
      call("search", { pattern: "(a|aa)*a.{9}[bc]", regex: true }, { signal: control.signal }),
    ].map((request) => assert.rejects(request, /abort/i));
    await until(() => count("sleep 703") === 2);
    assert.equal(count("agentsh-mcp"), 3);
    await client.ping();
    await ok("list_directory");
    control.abort();
    await Promise.all(pending);
    await until(() => count("sleep 703") === 0 && count("agentsh-mcp") === 1);
  },

  async listed({ refused, sh }) {
    assert.equal(await sh("echo listed"), "listed\n");
    await refused("run_command", { command: "id" }, /id: not allowed; this account may run: echo/);
    await refused("run_command", { command: "echo a; touch made" }, /"exit_status":126/);
    await refused("read_file", { path: "made" }, /No such file/);
  },

  async no_subprocesses(session) {
    assert.deepEqual(session.tools.map((tool) => tool.name), [...FILE_TOOLS, "recent_refusals"]);
    await assert.rejects(session.call("run_command", { command: "true" }), { code: -32602 });
    await useFileTools(session);
  },

  // The server is started with 64 MiB of address space.
  async huge({ ok }) {
    const size = 2 ** 30;
    const end = await ok("read_file", { path: "/input/huge", offset: size - 4, length: 100 });
    assert.deepEqual([end.content, end.size], ["end\n", size]);
    assert.equal((await ok("read_file", { path: "/input/huge" })).next_offset, 65536);
    assert.equal((await ok("read_file", { path: "/input/huge", start_line: 2 })).content, "end\n");
  },
};
