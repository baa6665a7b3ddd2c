"""Usage: model_api.py serve, or model_api.py small|early|prose|picture|events. A model's API at model.test,
and its clients, which print what they measure, in ms."""
import json
import socket
import ssl
import statistics
import sys
import threading
import time
from collections.abc import Callable

ADDRESS = ("model.test", 443)
EVENTS = 50
REPLY = b'{"type":"message","usage":{"input_tokens":1,"output_tokens":1}}'
LINE = 'The "cart" lost\tits price — see src/cart.c:12.\n'


def answer(client: ssl.SSLSocket) -> None:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reader = client.makefile("rb")
    while head := b"".join(iter(lambda: reader.readline().rstrip(b"\r\n"), b"")):
        body = reader.read(int(head.rpartition(b"Content-Length: ")[2]))
        if not body.startswith(b'{"stream": true'):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(REPLY), REPLY))
            continue
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for _ in range(EVENTS):
            time.sleep(0.005)
            client.sendall(b'data: {"type":"content_block_delta","sent":%f}\n\n' % time.monotonic())
        return


def serve() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/root/model.crt", "/root/model.key")
    with context.wrap_socket(socket.create_server(ADDRESS), server_side=True) as listener:
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def connect() -> ssl.SSLSocket:
    server = socket.create_connection(ADDRESS)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return ssl.create_default_context().wrap_socket(server, server_hostname=ADDRESS[0])


def turn(number: int) -> list[dict]:
    """About 2 kB: a call of a tool, and its result."""
    call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Read", "input": {"file_path": "src/cart.c"}}
    result = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": LINE * 32}
    return [{"role": "assistant", "content": [{"type": "text", "text": LINE}, call]},
            {"role": "user", "content": [result]}]


def request(turns: int, picture: int = 0, stream: bool = False) -> bytes:
    messages = [message for number in range(turns) for message in turn(number)]
    image = {"type": "image", "source": {"type": "base64", "data": "A" * picture}}
    body = json.dumps({"stream": stream, "model": "m", "max_tokens": 9, "messages": [
        *messages, {"role": "user", "content": [image]}]}, ensure_ascii=False).encode()
    return (b"POST /v1/messages HTTP/1.1\r\nHost: model.test\r\nContent-Type: application/json\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body))


def ask(server: ssl.SSLSocket, data: bytes) -> float:
    start = time.monotonic()
    server.sendall(data)
    if not server.recv(65536).endswith(REPLY):
        raise RuntimeError("the API didn't answer")
    return time.monotonic() - start


def requests(data: bytes, count: int, rest: float = 0) -> float:
    """The gateway reuses a connection for a POST only once the host has been seen to keep one for a second."""
    server = connect()
    ask(server, data)
    time.sleep(rest)
    return statistics.median(ask(server, data) for _ in range(count))


def per_megabyte(data: bytes) -> float:
    return requests(data, 5) / len(data) * 1e6


def events() -> float:
    server = connect()
    server.sendall(request(1, stream=True))
    stamps = (json.loads(line[6:])["sent"] for line in server.makefile() if line.startswith("data: "))
    return max(-next(stamps) + time.monotonic() for _ in range(EVENTS))


CLIENTS: dict[str, Callable[[], float]] = {
    "small": lambda: requests(request(30), 100, rest=1.5), "early": lambda: requests(request(30), 20),
    "prose": lambda: per_megabyte(request(2000)), "picture": lambda: per_megabyte(request(1, 20_000_000)),
    "events": events}

if sys.argv[1] == "serve":
    serve()
print(1000 * CLIENTS[sys.argv[1]]())
