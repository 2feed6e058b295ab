"""Runs the whole shop on free loopback ports. Run scripts/build first; needs nats-server on PATH.

usage: system.py [--otlp-http URL] [--otlp-grpc URL] [--revision REV] [--catalog PROGRAM]

Prints the storefront's URL, and runs until standard input ends or it is interrupted. Every span
has been exported by the time it exits.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

SHOP = Path(__file__).resolve().parent.parent
CATALOG = SHOP / ".build/catalog"
LISTENING = re.compile(r"(?:listening|running|client connections) on \S*?(127\.0\.0\.1:\d+)\s")
PATIENCE_SECONDS = 120


@contextmanager
def service(name: str, command: list[str], folder: Path, **settings: str) -> Iterator[str]:
    """Runs one server, and gives the address that it says it listens on."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
    with tempfile.NamedTemporaryFile(prefix=f"{name}-", suffix=".log") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | {"OTEL_SERVICE_NAME": name} | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (listening := LISTENING.search(Path(log.name).read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{name} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.05)
            yield listening[1]
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                raise


@contextmanager
def running_shop(
    otlp_http: str,
    otlp_grpc: str | None = None,
    revision: str | None = None,
    catalog_program: Path = CATALOG,
) -> Iterator[str]:
    """Gives the storefront's URL. The catalog exports over gRPC if it can, the others over HTTP."""
    resource = f"vcs.ref.head.revision={revision}" if revision else ""
    with ExitStack() as stack:
        nats = stack.enter_context(
            service("nats", ["nats-server", "--addr", "127.0.0.1", "--port", "-1"], SHOP)
        )
        catalog = stack.enter_context(
            service(
                "catalog",
                [str(catalog_program)],
                SHOP / "catalog",
                LISTEN="127.0.0.1:0",
                OTEL_EXPORTER_OTLP_ENDPOINT=otlp_grpc or otlp_http,
                OTEL_EXPORTER_OTLP_PROTOCOL="grpc" if otlp_grpc else "http/protobuf",
                OTEL_RESOURCE_ATTRIBUTES=resource,
            )
        )
        fulfilment = stack.enter_context(
            service(
                "fulfilment",
                [str(SHOP / ".build/venv/bin/uvicorn"), "fulfilment.main:app", "--port", "0"],
                SHOP / "fulfilment",
                NATS_URL=f"nats://{nats}",
                OTEL_EXPORTER_OTLP_ENDPOINT=otlp_http,
                OTEL_RESOURCE_ATTRIBUTES=resource,
            )
        )
        storefront = stack.enter_context(
            service(
                "storefront",
                ["node", "dist/main.js"],
                SHOP / "storefront",
                HOST="127.0.0.1",
                PORT="0",
                CATALOG_ADDRESS=catalog,
                FULFILMENT_URL=f"http://{fulfilment}",
                NATS_URL=f"nats://{nats}",
                OTEL_EXPORTER_OTLP_ENDPOINT=otlp_http,
                OTEL_RESOURCE_ATTRIBUTES=resource,
            )
        )
        yield f"http://{storefront}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs the shop until standard input ends.")
    parser.add_argument("--otlp-http", metavar="URL", default="http://127.0.0.1:4318")
    parser.add_argument("--otlp-grpc", metavar="URL")
    parser.add_argument("--revision", metavar="REV", help="the commit that the spans name")
    parser.add_argument("--catalog", metavar="PROGRAM", type=Path, default=CATALOG)
    arguments = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        running_shop(
            arguments.otlp_http,
            arguments.otlp_grpc,
            arguments.revision,
            arguments.catalog.resolve(),
        ) as storefront,
    ):
        print(storefront, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
