"""S3, STS and Bedrock, for mock_renewals. AWS's own library checks each signature, against /var/tmp/vault/aws."""
import base64
import hashlib
import json
import pathlib
import re
import struct
import urllib.parse
import zlib

import awscli  # noqa: F401 - it brings botocore
from botocore import auth, awsrequest, credentials

import mock_models

objects = {}


def fault_of(handler, body):
    """The name of AWS's error, or None."""
    known = json.loads(pathlib.Path("/var/tmp/vault/aws").read_text())
    given = re.fullmatch(r"AWS4-HMAC-SHA256 Credential=(\w+)/\d{8}/([^/]+)/([^/]+)/aws4_request, "
                         r"SignedHeaders=(\S+), Signature=(\w+)", handler.headers["Authorization"] or "")
    if not given or "X-Amz-Signature" in handler.path:
        return "IncompleteSignatureException"
    key, region, service, names, signature = given.groups()
    if (key, handler.headers["X-Amz-Security-Token"]) != (known["AccessKeyId"], known.get("SessionToken")):
        return "ExpiredTokenException"
    host = handler.headers["Host"]
    must_be_signed = {name.lower() for name in handler.headers if name.lower().startswith("x-amz-")} | {"host"}
    if f".{region}." not in host or service not in host or not must_be_signed <= set(names.split(";")):
        return "InvalidSignatureException"
    if handler.headers["X-Amz-Content-Sha256"] not in (None, "UNSIGNED-PAYLOAD", hashlib.sha256(body).hexdigest()):
        return "XAmzContentSHA256Mismatch"

    request = awsrequest.AWSRequest(handler.method, f"https://{host}{handler.path}", data=bytes(body),
                                    headers={name: handler.headers[name] for name in names.split(";")})
    request.context["timestamp"] = handler.headers["X-Amz-Date"]
    kind = auth.S3SigV4Auth if service == "s3" else auth.SigV4Auth
    signer = kind(credentials.Credentials(key, known["SecretAccessKey"]), service, region)
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    return None if signature == expected else "InvalidSignatureException"


def frame(kind, name, payload):
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(struct.pack(f">B{len(key)}sBH", len(key), key.encode(), 7, len(value)) + value.encode()
                       for key, value in fields.items())
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def framed(events):
    for event in events:
        data = event.partition(b"data: ")[2].strip()
        if json.loads(data)["type"] == "error":
            yield frame("exception", "modelStreamErrorException", {"message": "Overloaded"})
        else:
            yield frame("event", "chunk", {"bytes": base64.b64encode(data).decode(), "p": "abcdefgh"})


def bedrock(handler, body):
    if handler.path.startswith("/inference-profiles"):
        return mock_models.whole({"inferenceProfileSummaries": []})
    _, _, model, call = handler.path.split("/")
    if call == "count-tokens":
        return mock_models.whole({"inputTokens": len(body) // 4})
    is_stream = call == "invoke-with-response-stream"
    request = json.loads(body) | {"model": urllib.parse.unquote(model), "stream": is_stream}
    options = dict.fromkeys((handler.headers["X-Mock"] or "").split(), "")
    status, reply, header = mock_models.anthropic(mock_models.Turn(call, request, len(body), options))
    if is_stream:
        return status, framed(reply), ("Content-Type", "application/vnd.amazon.eventstream")
    return status, reply, header


def s3(handler, body):
    path = urllib.parse.unquote(handler.path.partition("?")[0])
    if handler.method == "PUT":
        objects[path] = bytes(body)
        return 200, b"", ("ETag", f'"{hashlib.md5(body).hexdigest()}"')
    if "list-type=2" in handler.path:
        keys = "".join(f"<Contents><Key>{name[1:]}</Key></Contents>" for name in objects)
        return 200, f"<ListBucketResult>{keys}</ListBucketResult>".encode()
    return 200, objects[path], ("Last-Modified", "Sat, 02 Jan 2027 09:14:07 GMT")


def respond(handler, body):
    if fault := fault_of(handler, body):
        return 403, json.dumps({"message": str(handler.headers)}).encode(), ("X-Amzn-ErrorType", fault)
    if handler.path == "/echo":
        return 200, str(handler.headers).encode()
    if handler.headers["Host"].startswith("bedrock"):
        return bedrock(handler, body)
    if handler.headers["Host"].startswith("shop.s3."):
        return s3(handler, body)
    return 200, (b"<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123456789012</Account>"
                 b"</GetCallerIdentityResult></GetCallerIdentityResponse>")
