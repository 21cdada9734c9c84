"""counter.proto on grpcio, with reflection and gzip. Takes a plain port and a TLS port."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_reflection.v1alpha import reflection

messages, services = grpc.protos_and_services("counter.proto")


class Counter(services.CounterServicer):
    def Double(self, number, context):
        if number.whole_value < 0:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "négatif: 100% wrong")
        context.set_trailing_metadata([("seen", dict(context.invocation_metadata()).get("caller", ""))])
        number.whole_value *= 2
        return number

    def CountTo(self, number, context):
        return (messages.Number(whole_value=value + 1) for value in range(number.whole_value))

    def Sum(self, numbers, context):
        return messages.Number(whole_value=sum(number.whole_value for number in numbers))

    def DoubleEach(self, numbers, context):
        return (self.Double(number, context) for number in numbers)

    def Stall(self, number, context):
        time.sleep(2)
        return number


server = grpc.server(ThreadPoolExecutor(16), compression=grpc.Compression.Gzip)
services.add_CounterServicer_to_server(Counter(), server)
reflection.enable_server_reflection(["outside.Counter"], server)
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
identity = (Path("key.pem").read_bytes(), Path("cert.pem").read_bytes())
server.add_secure_port(f"127.0.0.1:{sys.argv[2]}", grpc.ssl_server_credentials([identity]))
server.start()
server.wait_for_termination()
