"""Usage: file_server.py ADDRESS PORT FILE. Answers every request with FILE, as fast as the kernel can send it."""
import os
import socket
import sys

address, port, path = sys.argv[1:]
with socket.create_server((address, int(port))) as listener:
    while True:
        with listener.accept()[0] as client, open(path, "rb") as file:
            client.recv(65536)
            client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % os.path.getsize(path))
            client.sendfile(file)
