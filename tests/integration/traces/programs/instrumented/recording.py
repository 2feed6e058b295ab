"""Writes an application's spans to its recording, as OTLP/JSON with one span to a line.

usage: .tools/python-instrumentation/bin/python recording.py scripts|micrometer|agent
"""

import json
import sys
import zlib
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler

from applications import FIXTURES, run
from brokers import serving
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

# These tell of the machine that made the recording.
LEFT_OUT = ("thread.", "celery.hostname", "celery.origin", "user_agent.", "http.user_agent")
FORMS = {"string_value": "stringValue", "int_value": "intValue", "bool_value": "boolValue"}


def attributes(pairs: Iterable[KeyValue]) -> list[object]:
    return [
        {"key": pair.key, "value": {FORMS[form]: getattr(pair.value, form)}}
        for pair in pairs
        if (form := pair.value.WhichOneof("value") or "") in FORMS
        and not pair.key.startswith(LEFT_OUT)
    ]


def described(span: Span) -> object:
    return {
        "name": span.name,
        "kind": span.kind,
        "attributes": attributes(span.attributes),
        "status": {"code": span.status.code},
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parentSpanId": span.parent_span_id.hex(),
        "links": [{"traceId": it.trace_id.hex(), "spanId": it.span_id.hex()} for it in span.links],
        "flags": span.flags,
        "startTimeUnixNano": str(span.start_time_unix_nano),
        "endTimeUnixNano": str(span.end_time_unix_nano),
    }


class Receiver(BaseHTTPRequestHandler):
    lines: list[tuple[int, str]] = []

    def body(self) -> bytes:
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        return b"".join(chunks)

    def do_POST(self) -> None:
        body = self.body()
        if self.headers["Content-Encoding"]:
            body = zlib.decompress(body, wbits=32 + zlib.MAX_WBITS)
        for part in ExportTraceServiceRequest.FromString(body).resource_spans:
            service = attributes(it for it in part.resource.attributes if it.key == "service.name")
            for span in (span for scope in part.scope_spans for span in scope.spans):
                entry = {
                    "resource": {"attributes": service},
                    "scopeSpans": [{"spans": [described(span)]}],
                }
                line = json.dumps({"resourceSpans": [entry]}, separators=(",", ":"))
                self.lines.append((span.start_time_unix_nano, line + "\n"))
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    with serving(Receiver) as url:
        run(sys.argv[1], url)
    (FIXTURES / f"{sys.argv[1]}.jsonl").write_text(
        "".join(line for _, line in sorted(Receiver.lines))
    )
