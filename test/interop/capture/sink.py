"""One loopback server that plays the model and saves the traces that it is sent."""

import gzip
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mock_model
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

HERE = Path(__file__).resolve().parent
NEUTRAL_PATHS = {sys.prefix: "/srv/desk/.venv", sys.base_prefix: "/usr/local", str(HERE): "/srv/desk"}
NEUTRAL_VALUES = {"host.name": "desk-1", "host.id": "0" * 32, "os.version": "6.1.0"}


def neutralize(message):
    """Takes the recording machine's paths and name out of every string."""
    if message.DESCRIPTOR.name == "KeyValue" and message.key in NEUTRAL_VALUES:
        message.value.string_value = NEUTRAL_VALUES[message.key]
    for field, value in message.ListFields():
        if isinstance(value, str):
            for path, neutral in NEUTRAL_PATHS.items():
                value = value.replace(path, neutral)
            setattr(message, field.name, value)
        elif field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                neutralize(child)


class Sink(ThreadingHTTPServer):
    def __init__(self, folder, before_turn=lambda scenario: None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.before_turn = folder, before_turn
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans = [], []
        self.saving = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob("*.pb"):
            old.unlink()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def save(self, headers, body):
        request = ExportTraceServiceRequest.FromString(body)
        neutralize(request)
        with self.saving:
            self.spans.extend(
                span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans
            )
            name = f"{len(self.requests) + 1:02}.traces.pb"
            (self.folder / name).write_bytes(request.SerializeToString())
            sent = {"path": "/v1/traces", "contentType": headers["content-type"], "userAgent": headers["user-agent"]}
            self.requests.append({"file": name, **sent})


class Handler(BaseHTTPRequestHandler):
    def read_body(self):
        if "content-length" in self.headers:
            body = self.rfile.read(int(self.headers["content-length"]))
        else:
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(body) if self.headers["content-encoding"] == "gzip" else body

    def do_POST(self):
        body = self.read_body()
        content_type, answer = "application/x-protobuf", b""
        if self.path == "/v1/traces":
            self.server.save(self.headers, body)
        elif self.path.startswith("/model/"):
            self.server.before_turn(mock_model.scenario_of(body))
            content_type, answer = "application/json", json.dumps(mock_model.reply(self.path, body)).encode()
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass
