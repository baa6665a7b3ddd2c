"""Three models' APIs, for mock_services.

Each has its agent call the tools that /root/calls lists, one a line as {"name", "input"}, or else run /root/task in its shell.
They log to /var/log/model what came of that, to /var/log/fetched what the provider would have reached, and to
/var/log/billed what it charges. The header X-Mock takes these, between spaces:

    output=N   the answer has that many tokens
    wait       the reply stops short of its usage until /root/go exists
    silent     the reply has no usage
    status=N   an error, which costs nothing
    fail       the stream ends with an error
"""
import gzip
import json
import pathlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

import mock_fetches

FAREWELL = "The mock model is done."
FOUND = "The mock search found this."
WAIT = object()


def log(name, line):
    with open(f"/var/log/{name}", "a") as file:
        file.write(line + "\n")


@dataclass
class Turn:
    path: str
    request: dict
    size: int
    options: dict

    def bill(self, model, searches=0, writes_cache=False):
        """No count is a part of another. Of the prompt, a half is read from the cache, and a quarter may be written."""
        prompt = self.size // 4
        written = prompt // 8 if writes_cache else 0
        counts = {"input": prompt - prompt // 2 - 2 * written, "output": int(self.options.get("output", 40)),
                  "cache_read": prompt // 2, "cache_write": written, "cache_write_1h": written, "search": searches}
        log("billed", json.dumps({"model": model, **counts}))
        return counts

    def usage(self, name, counts):
        return {} if "silent" in self.options else {name: counts}

    def stream(self, *items) -> Iterator[bytes]:
        for item in items:
            if item is not WAIT:
                yield ((f"event: {item['type']}\n" if "type" in item else "") + f"data: {json.dumps(item)}\n\n").encode()
            while item is WAIT and "wait" in self.options and not pathlib.Path("/root/go").exists():
                time.sleep(0.02)

    def events(self, *items):
        return 200, self.stream(*items), ("Content-Type", "text/event-stream")

    def whole(self, item):
        list(self.stream(WAIT))
        return whole(item)


def whole(item, status=200):
    return status, json.dumps(item).encode(), ("Content-Type", "application/json")


def next_call(results, tools, shell):
    """The name and input of the tool to call, or None when it is time to say farewell. `tools` is their text."""
    for result in results:
        log("model", json.dumps(result)[:100000])
    if pathlib.Path("/root/calls").exists():
        calls = [json.loads(line) for line in pathlib.Path("/root/calls").read_text().splitlines()]
    elif pathlib.Path("/root/task").exists():
        calls = [{"name": shell[0], "input": {shell[1]: pathlib.Path("/root/task").read_text()}}]
    else:
        calls = []
    return calls[len(results)] if len(results) < len(calls) and f'"{calls[len(results)]["name"]}"' in tools else None


def anthropic(turn):
    request = turn.request
    if turn.path.endswith("/count_tokens"):
        return whole({"input_tokens": turn.size // 4})
    parts = [part for message in request["messages"] if isinstance(message["content"], list) for part in message["content"]]
    results = [part for part in parts if part["type"] == "tool_result"]
    tools = json.dumps(request.get("tools"))
    is_subagent = "You are the subagent." in json.dumps(request["messages"][:1])
    call = None if is_subagent else next_call(results, tools, ("Bash", "command"))
    searches = int('"web_search_20' in tools)
    text = FOUND if searches else FAREWELL
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}

    counts = turn.bill(request.get("model"), searches, writes_cache=True)
    first = {"input_tokens": counts["input"], "output_tokens": 1, "cache_read_input_tokens": counts["cache_read"],
             "cache_creation_input_tokens": counts["cache_write"] + counts["cache_write_1h"],
             "cache_creation": {"ephemeral_5m_input_tokens": counts["cache_write"],
                                "ephemeral_1h_input_tokens": counts["cache_write_1h"]}}
    last = {"output_tokens": counts["output"], "server_tool_use": {"web_search_requests": searches}}
    message = {"id": f"msg_{time.monotonic_ns()}", "type": "message", "role": "assistant", "model": request.get("model")}
    if not request.get("stream"):
        return turn.whole({**message, "content": [{"type": "text", "text": text}], "stop_reason": "end_turn",
                           **turn.usage("usage", first | last)})
    start = {"type": "message_start", "message": {**message, "content": [], **turn.usage("usage", first)}}
    if "fail" in turn.options:
        return turn.events(start, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    return turn.events(start,
                       {"type": "content_block_start", "index": 0, "content_block": block},
                       {"type": "content_block_delta", "index": 0, "delta": delta},
                       {"type": "content_block_stop", "index": 0},
                       WAIT,
                       {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"},
                        **turn.usage("usage", {"input_tokens": None} | last)},
                       {"type": "message_stop"})


def openai_chat(turn):
    counts = turn.bill(turn.request.get("model"))
    usage = turn.usage("usage", {"prompt_tokens": counts["input"] + counts["cache_read"], "completion_tokens": counts["output"],
                                 "prompt_tokens_details": {"cached_tokens": counts["cache_read"]}})
    if not turn.request.get("stream"):
        return turn.whole({"choices": [{"message": {"content": FAREWELL}}], **usage})
    ending = [{"choices": [], **usage}] if turn.request.get("stream_options", {}).get("include_usage") else []
    return turn.events({"choices": [{"delta": {"content": FAREWELL}}], "usage": None}, WAIT,
                       {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": None}, *ending)


def openai(turn):
    request = turn.request
    if turn.path.endswith("/chat/completions"):
        return openai_chat(turn)
    if turn.path.endswith("/alpha/search"):
        log("billed", json.dumps({"model": request.get("model"), "search": 1}))
        return whole({"output": FOUND, "encrypted_output": "sealed"})

    results = [item for item in mock_fetches.listed(request["input"]) if item.get("type", "").endswith("_call_output")]
    is_subagent = '"agent_message"' in json.dumps(request["input"]) and not results
    is_compacted = '"compaction"' in json.dumps(request["input"])
    call = None if is_subagent or is_compacted else next_call(results, '"exec_command"' + json.dumps(request), ("exec_command", "cmd"))
    if call and isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{len(results)}", **call}
    elif call:
        item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": call["name"],
                "namespace": call.get("namespace"), "arguments": json.dumps(call["input"])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": FAREWELL}]}
    if turn.path.endswith("/compact") or '"compaction_trigger"' in json.dumps(request["input"]):
        item = {"type": "compaction", "encrypted_content": "sealed"}

    counts = turn.bill(request.get("model"))
    prompt = counts["input"] + counts["cache_read"]
    response = {"id": "resp_1", "status": "completed", "output": [item], **turn.usage("usage", {
        "input_tokens": prompt, "input_tokens_details": {"cached_tokens": counts["cache_read"]},
        "output_tokens": counts["output"], "output_tokens_details": {"reasoning_tokens": counts["output"] // 2},
        "total_tokens": prompt + counts["output"]})}
    if request.get("background") and not request.get("stream"):
        return whole({"id": "resp_1", "status": "queued", "usage": None})
    if not request.get("stream"):
        return turn.whole(response)
    return turn.events({"type": "response.created", "response": {"id": "resp_1", "usage": None}},
                       {"type": "response.output_item.done", "item": item},
                       WAIT,
                       {"type": "response.completed", "response": response})


def google(turn):
    request = turn.request
    if ":countTokens" in turn.path:
        return whole({"totalTokens": turn.size // 4})
    parts = [part for content in mock_fetches.listed(request["contents"]) for part in mock_fetches.listed(content["parts"])]
    tools = json.dumps(request.get("tools"))
    if '"complete_task"' in tools:
        call = {"name": "complete_task", "input": {"result": {"response": FAREWELL}}}
    else:
        call = next_call([part for part in parts if "functionResponse" in part], tools, ("run_shell_command", "command"))
    searches = int('"googleSearch"' in tools)
    part = {"functionCall": {"name": call["name"], "args": call["input"]}} if call else {"text": FOUND if searches else FAREWELL}

    counts = turn.bill(turn.path.split("/")[-1].split(":")[0], searches)
    prompt = {"promptTokenCount": counts["input"] + counts["cache_read"], "cachedContentTokenCount": counts["cache_read"]}
    thoughts = counts["output"] // 2
    first = {"candidates": [{"content": {"role": "model", "parts": [part]}}], **turn.usage("usageMetadata", prompt)}
    last = {"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP",
                            "groundingMetadata": {"webSearchQueries": ["query"] * searches}}],
            **turn.usage("usageMetadata", prompt | {"thoughtsTokenCount": thoughts,
                                                    "candidatesTokenCount": counts["output"] - thoughts})}
    if "alt=sse" in turn.path:
        return turn.events(first, WAIT, last)
    if ":stream" in turn.path:
        return turn.whole([first, last])
    last["candidates"][0]["content"]["parts"] = [part]
    return turn.whole(last)


HOSTS = {"api.anthropic.com": anthropic, "platform.claude.com": None, "chatgpt.com": None, "api.openai.com": openai,
         "generativelanguage.googleapis.com": google}


def respond(headers, method, path, body, key):
    if path.endswith("/hello"):
        return whole({"message": "hello"})
    if path.startswith("/api/web/domain_info?domain="):
        return whole({"domain": path.partition("=")[2], "can_fetch": True})
    if not {key, f"Bearer {key}"} & {headers["x-api-key"], headers["x-goog-api-key"], headers["Authorization"]}:
        return 401, b"wrong key\n"
    if path.startswith("/backend-api/codex/models"):
        return whole({"models": []})
    if method != "POST":
        return 404, b""
    if path in ("/v1/files", "/v1/messages/batches"):
        return whole({"id": "stored"})

    options = dict(option.partition("=")[::2] for option in (headers["X-Mock"] or "").split())
    if "status" in options:
        return whole({"error": {"message": "as asked"}}, int(options["status"]))
    if headers["X-Goog-FieldMask"] or "fields=" in path:
        options["silent"] = ""
    request = json.loads(gzip.decompress(body) if headers["Content-Encoding"] else body)
    provider = HOSTS[headers["Host"]]
    path = path.removesuffix("?beta=true")
    for url in getattr(mock_fetches, provider.__name__)(path, request):
        log("fetched", url)
    if pathlib.Path("/var/log/bodies").exists():
        log("bodies", json.dumps(request))
    return provider(Turn(path, request, len(body), options))
