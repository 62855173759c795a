"""`phoenix serve`, with its gRPC listener on loopback. Phoenix has no setting for that, and binds every interface."""

from grpc.aio._server import Server
from phoenix.server.main import main

add_port = Server.add_insecure_port
Server.add_insecure_port = lambda server, address: add_port(server, "127.0.0.1:" + address.rpartition(":")[2])

main()
