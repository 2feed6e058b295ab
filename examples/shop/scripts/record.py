"""Records traces/shop.jsonl.gz again, from a run of the real services.

usage: .build/venv/bin/python scripts/record.py
"""

import base64
import gzip
import json
import random
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from system import SHOP, running_shop

VISITS = 120
SKUS = ["kettle", "mug", "sencha"]
# Attributes that describe the recording machine rather than the shop.
PRIVATE = ("host.", "os.", "process.", "service.instance.id", "exception.stacktrace")
IDS = {"traceId", "spanId", "parentSpanId"}

batches: list[Any] = []


class Receiver(BaseHTTPRequestHandler):
    """Just enough of OTLP over HTTP to keep each batch as OTLP/JSON."""

    def do_POST(self) -> None:
        body = self.read_body()
        content_type = self.headers["Content-Type"]
        is_json = "json" in content_type
        batches.append(json.loads(body) if is_json else protobuf_to_json(body))
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(b"{}" if is_json else b"")

    def read_body(self) -> bytes:
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass


def protobuf_to_json(body: bytes) -> Any:
    """OTLP/JSON is Protobuf's JSON with integer enums, and ids in hex rather than base64."""
    batch = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for resource in batch["resourceSpans"]:
        for scope in resource["scopeSpans"]:
            for span in scope["spans"]:
                for part in [span, *span.get("links", [])]:
                    part.update({key: base64.b64decode(part[key]).hex() for key in IDS & set(part)})
    return batch


def scrub(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: scrub(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [scrub(item) for item in value if not is_private(item)]
    return value


def is_private(item: Any) -> bool:
    return isinstance(item, dict) and item.get("key", "").startswith(PRIVATE)


def call(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        if refusal.code != 404:
            raise


def visit(storefront: str, dice: random.Random) -> None:
    """One customer: most only browse, some buy, and a few of those track the parcel."""
    call(f"{storefront}/api/products")
    wanted = dice.sample(SKUS, dice.randint(0, 2))
    for sku in wanted:
        call(f"{storefront}/api/products/{sku}")
    if wanted and dice.random() < 0.5:
        lines = [{"sku": sku, "quantity": dice.randint(1, 4)} for sku in wanted]
        order = call(f"{storefront}/api/checkout", {"lines": lines})
        if dice.random() < 0.5:
            call(f"{storefront}/api/orders/{order['id']}/shipment")


def main() -> None:
    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    dice = random.Random(1)
    with running_shop(f"http://127.0.0.1:{receiver.server_port}") as storefront:
        for _ in range(VISITS):
            visit(storefront, dice)

    lines = "".join(json.dumps(scrub(batch), separators=(",", ":")) + "\n" for batch in batches)
    (SHOP / "traces/shop.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main()
