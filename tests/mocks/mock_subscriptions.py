"""The models behind an OAuth login, for mock_renewals: ChatGPT's back end, Code Assist and Vertex."""
import json

import mock_models

HOSTS = ("chatgpt.com", "cloudcode-pa.googleapis.com", "www.googleapis.com", "aiplatform.googleapis.com")


def chatgpt(handler, body):
    if handler.headers["ChatGPT-Account-Id"] != "made-up-account":
        return mock_models.whole({"detail": "no such workspace"}, 403)
    if handler.method == "GET":
        return mock_models.whole({"models": []})
    request = json.loads(body)
    if handler.path.endswith("/responses") and (request["store"] or not request["stream"]):
        return mock_models.whole({"detail": "store must be false, and stream true"}, 400)
    return mock_models.openai(mock_models.Turn(handler.path, request, len(body), {}))


def enveloped(events):
    for event in events:
        yield b'data: {"response": %s, "traceId": "1"}\n\n' % event.removeprefix(b"data: ").strip()


def code_assist(handler, body):
    call = handler.path.partition(":")[2]
    if call == "loadCodeAssist":
        return mock_models.whole({"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "made-up-project"})
    if "enerateContent" not in call:
        return mock_models.whole({"totalTokens": len(body) // 4} if call == "countTokens" else {})
    request = json.loads(body)
    turn = mock_models.Turn(f"/models/{request['model']}:{call}", request["request"], len(body), {})
    status, reply, header = mock_models.google(turn)
    return status, b'{"response": %s}' % reply if isinstance(reply, bytes) else enveloped(reply), header


def vertex(handler, body):
    model = handler.path.rpartition("/")[2].partition(":")[0]
    path = "/count_tokens" if model == "count-tokens" else handler.path
    return mock_models.anthropic(mock_models.Turn(path, json.loads(body) | {"model": model}, len(body), {}))


def respond(handler, body):
    if handler.path == "/oauth2/v2/userinfo":
        return mock_models.whole({"email": "alice@site.test"})
    providers = {"chatgpt": chatgpt, "cloudcode-pa": code_assist, "aiplatform": vertex}
    return providers[handler.headers["Host"].partition(".")[0]](handler, body)
