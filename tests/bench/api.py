"""Usage: api.py serve|requests|events|first. A small API at api.test, and clients that print what they measure, in ms."""
import socket
import ssl
import statistics
import sys
import threading
import time

ADDRESS = ("api.test", 443)
EVENTS = 50
REQUESTS = 500


def answer(client: ssl.SSLSocket) -> None:
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while request := client.recv(65536):
        if request.startswith(b"GET /events"):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            for _ in range(EVENTS):
                time.sleep(0.005)
                client.sendall(b"data: %f\n\n" % time.monotonic())
            return
        client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n")


def serve() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/root/api.crt", "/root/api.key")
    with context.wrap_socket(socket.create_server(ADDRESS), server_side=True) as listener:
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0],)).start()


def connect(context: ssl.SSLContext) -> ssl.SSLSocket:
    server = socket.create_connection(ADDRESS)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(server, server_hostname=ADDRESS[0])


def ask(server: ssl.SSLSocket) -> float:
    start = time.monotonic()
    server.sendall(b"GET / HTTP/1.1\r\nHost: api.test\r\nx-api-key: stand-in\r\n\r\n")
    if not server.recv(65536).endswith(b"\r\n\r\nok\n"):
        raise RuntimeError("the API didn't answer")
    return time.monotonic() - start


def requests(context: ssl.SSLContext) -> float:
    server = connect(context)
    return statistics.median(ask(server) for _ in range(REQUESTS))


def events(context: ssl.SSLContext) -> float:
    server = connect(context)
    server.sendall(b"GET /events HTTP/1.1\r\nHost: api.test\r\n\r\n")
    stamps = (float(line[6:]) for line in server.makefile() if line.startswith("data: "))
    return max(-next(stamps) + time.monotonic() for _ in range(EVENTS))


def first(context: ssl.SSLContext) -> float:
    start = time.monotonic()
    ask(connect(context))
    return time.monotonic() - start


if sys.argv[1] == "serve":
    serve()
print(1000 * {"requests": requests, "events": events, "first": first}[sys.argv[1]](ssl.create_default_context()))
