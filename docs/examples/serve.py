"""A tinygrad model behind HTTP on this machine: serve.py PORT. Each GET decodes 20 tokens."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from tinygrad import nn
from tinygrad.engine.jit import TinyJit
from tinygrad.tensor import Tensor

WIDTH = 1024

layer = nn.Linear(WIDTH, WIDTH)
state = Tensor.ones(1, WIDTH).contiguous().realize()


@TinyJit
def decode() -> Tensor:
    return state.assign(layer(state).tanh()).argmax().realize()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        tokens = []
        for _ in range(20):
            tokens.append(decode().item())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{tokens}\n".encode())


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
