// Scenarios that write the bytes themselves, since no proper client would send them.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const META = "io.modelcontextprotocol/";
const request = (id, method, params) => ({ jsonrpc: "2.0", method, params, id });
const tool = (id, name, input) => request(id, "tools/call", { name, arguments: input });
const initialize = (protocolVersion) =>
  request(0, "initialize", { protocolVersion, capabilities: {}, clientInfo: { name: "raw", version: "1" } });

function start(command, args) {
  const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(server, "exit");
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const send = (message) => {
    server.stdin.write(typeof message === "string" || Buffer.isBuffer(message) ? message : JSON.stringify(message));
    server.stdin.write("\n");
  };
  const ask = (message) => (send(message), next());
  const refused = async (message, id, code, reason) => {
    const reply = await ask(message);
    assert.deepEqual([reply.id, reply.error?.code], [id, code], JSON.stringify(reply));
    assert.match(reply.error.message, reason);
    return reply.error;
  };
  // Returns the replies that came after the end of input.
  const close = async () => {
    const rest = [];
    server.stdin.end();
    for await (const line of lines) rest.push(JSON.parse(line));
    assert.deepEqual(await exited, [0, null]);
    return rest;
  };
  return { send, ask, refused, close };
}

export const scenarios = {
  async versions(command, args) {
    const { ask, refused, close } = start(command, args);
    const meta = (version) => ({ _meta: { [`${META}protocolVersion`]: version, [`${META}clientCapabilities`]: {} } });

    await refused(request(1, "tools/list"), 1, -32602, /no protocol version/);
    await refused(request(1, "tools/list", { _meta: { [`${META}protocolVersion`]: "2026-07-28" } }), 1, -32602, /clientCapabilities/);
    const { data } = await refused(request(1, "tools/list", meta("2099-01-01")), 1, -32022, /Unsupported/);
    const { result } = await ask(request(1, "server/discover", meta("2026-07-28")));
    assert.deepEqual(data, { requested: "2099-01-01", supported: result.supportedVersions });
    assert.equal(result.resultType, "complete");

    for (const version of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
      assert.equal((await ask(initialize(version))).result.protocolVersion, version);
    }
    assert.equal((await ask(initialize("1999-01-01"))).result.protocolVersion, "2025-11-25");

    const batch = [request("a", "ping"), { jsonrpc: "2.0", method: "notifications/initialized" }, tool("b", "sandbox_info"), 7];
    await refused(batch, undefined, -32600, /batch/);
    await ask(initialize("2025-03-26"));
    assert.deepEqual((await ask(batch)).map((reply) => reply.id), ["a", null, "b"]);
    assert.deepEqual(await close(), []);
  },

  async malformed(command, args) {
    const { send, ask, refused, close } = start(command, args);
    const write = (id, path, content) => JSON.stringify(tool(id, "write_file", { path, content }));
    await ask(initialize("2025-11-25"));

    await refused('{"jsonrpc":', undefined, -32700, /invalid JSON/);
    await refused(Buffer.from(write(1, "\xff", ""), "latin1"), 1, -32700, /invalid UTF-8/);
    await refused(write(2, "\ud800", ""), 2, -32700, /surrogate/);
    await refused(write(3, "big", "x".repeat(9 << 20)), 3, -32600, /at most 8388608 bytes/);
    await refused(`{"params":${"[".repeat(9999)}${"]".repeat(9999)},"id":4}`, 4, -32600, /64 levels/);
    await refused(request(5, "ping", { many: Array(100000).fill({}) }), 5, -32600, /50000 JSON tokens/);
    await refused("null", undefined, -32600, /a request is an object/);
    await refused({ id: 6, method: "ping" }, 6, -32600, /jsonrpc/);
    await refused(request(null, "ping"), undefined, -32600, /an id is/);
    await refused(request(7, "resources/list"), 7, -32601, /unknown method/);
    await refused(request(8, "tools/call", { name: "read_file", arguments: [] }), 8, -32602, /arguments/);

    send("");
    send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 99 } });
    send({ jsonrpc: "2.0", id: 1, result: {} });
    assert.equal((await ask(write(9, "big", "x".repeat(7 << 20)))).result.structuredContent.size, 7 << 20);
    assert.deepEqual(await close(), []);
  },

  async closing(command, args) {
    const { send, ask, refused, close } = start(command, args);
    await ask(initialize("2025-11-25"));
    send(tool(1, "run_command", { command: "sleep 704", timeout_seconds: 704 }));
    await refused(tool(1, "sandbox_info"), 1, -32600, /still in progress/);
    send(tool(2, "write_file", { path: "last", content: "words" }));
    send(tool(3, "read_file", { path: "last" }));
    const rest = await close();
    assert.deepEqual(rest.map((reply) => reply.id), [2, 3]);
    assert.equal(rest[1].result.content[0].text, "words");
  },
};
