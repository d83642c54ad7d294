"""A client logs in, over and over, to a server that derives a key. Usage: logins.py ITERATIONS"""

import hashlib
import json
import os
import socket
import sys

PROFILE = [{"id": number, "name": f"group {number}"} for number in range(1000)]

client, server = socket.socketpair(type=socket.SOCK_SEQPACKET)
if os.fork() == 0:
    client.close()
    while password := server.recv(100):
        hashlib.pbkdf2_hmac("sha512", password, b"salt", int(sys.argv[1]))
        server.send(json.dumps(PROFILE).encode())
else:
    server.close()
    for _ in range(300):
        client.send(b"password")
        json.loads(client.recv(100_000))
    client.close()
    os.wait()
