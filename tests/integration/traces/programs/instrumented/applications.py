"""Runs an application of tests/fixtures/instrumented under its real instrumentation.

usage: applications.py scripts|micrometer|agent OTLP_HTTP_URL [OTLP_GRPC_URL]
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from brokers import JAVA, PATIENCE, PROJECT, Aws, free_port, kafka, rabbitmq, running, serving, tool

FIXTURES = PROJECT / "tests/fixtures/instrumented"
# No detector may ask a cloud's metadata address.
TRACES_ALONE = {
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_EXPERIMENTAL_RESOURCE_DETECTORS": "otel",
    **{f"OTEL_RESOURCE_PROVIDERS_{cloud}_ENABLED": "false" for cloud in ["AWS", "AZURE", "GCP"]},
}
OBSERVED = ["kafka.template", "kafka.listener", "rabbitmq.template", "rabbitmq.listener.simple"]
SPRING_REQUESTS = [
    "GET /",
    "GET /products/mug",
    "GET /products/hat",
    "GET /products/broken",
    "POST /orders",
    "POST /orders",
    "GET /actuator/health",
    "GET /no/such/page",
]


def finish(programs: list[subprocess.Popen[bytes]]) -> None:
    for program in programs:
        program.communicate(timeout=PATIENCE)
        if program.returncode != 0:
            raise RuntimeError(f"{program.args!r} exited with {program.returncode}")


def scripts(folder: Path, otlp: str, otlp_grpc: str | None) -> None:
    """Python and Node.js services. Python exports with deflate, but `billing` over gRPC."""
    python = tool("python-instrumentation/bin")
    with ExitStack() as stack:
        aws = stack.enter_context(serving(Aws))
        shared = TRACES_ALONE | {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": aws,
            "BROKER": f"amqp://guest:guest@127.0.0.1:{stack.enter_context(rabbitmq(folder))}/",
            "EXPORTS_QUEUE_URL": f"{aws}/123456789012/staging-exports",
            "NODE_PATH": str(tool("node-instrumentation/node_modules")),
            "OTEL_EXPORTER_OTLP_ENDPOINT": otlp,
        }
        programs = []
        for name in ["billing", "audit", "mailer", "shipping", "orders"]:
            source, variables = FIXTURES / "scripts" / name, shared | {"OTEL_SERVICE_NAME": name}
            command: list[str | Path] = ["node", source / "main.js"]
            if name != "shipping":
                command = [
                    python / "opentelemetry-instrument",
                    python / "python",
                    source / "main.py",
                ]
                variables["OTEL_EXPORTER_OTLP_COMPRESSION"] = "deflate"
            if name == "billing" and otlp_grpc:
                variables["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc"
                variables["OTEL_EXPORTER_OTLP_COMPRESSION"] = "gzip"
                variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = otlp_grpc
            ready = "" if name == "orders" else "ready\n"
            programs.append(stack.enter_context(running(command, folder, variables, ready)))
        finish(programs[::-1])


def spring(folder: Path, otlp: str, under_agent: bool) -> None:
    """Two Spring Boot services, traced by Micrometer or else by the Java agent."""
    jars, sources = f"{tool('spring-boot/lib')}/*", (FIXTURES / "spring").rglob("*.java")
    subprocess.run(
        ["javac", "-parameters", "-cp", jars, "-d", folder / "classes", *sources], check=True
    )
    ports = {name: free_port() for name in ["stock", "front", "observed", "plain"]}
    with ExitStack() as stack:
        settings = {
            "spring.kafka.bootstrap-servers": f"127.0.0.1:{stack.enter_context(kafka(folder))}",
            "spring.kafka.consumer.auto-offset-reset": "earliest",
            "spring.rabbitmq.addresses": f"127.0.0.1:{stack.enter_context(rabbitmq(folder))}",
            "spring.grpc.server.address": "127.0.0.1",
            "spring.grpc.server.health.enabled": "false",
            "spring.grpc.server.port": ports["observed"],
            "server.address": "127.0.0.1",
            "management.otlp.metrics.export.enabled": "false",
        }
        variables = {
            "STOCK_URL": f"http://127.0.0.1:{ports['stock']}",
            "OBSERVED_PORT": str(ports["observed"]),
            "PLAIN_PORT": str(ports["plain"]),
        }
        java = JAVA
        if under_agent:
            java = [*JAVA, f"-javaagent:{tool('opentelemetry-javaagent.jar')}"]
            variables |= TRACES_ALONE | {"OTEL_EXPORTER_OTLP_ENDPOINT": otlp}
            settings["management.tracing.export.enabled"] = "false"
            settings["management.opentelemetry.enabled"] = "false"
            settings["management.observations.enable.all"] = "false"
        else:
            variables["GRPC_EXPERIMENTAL_ENABLE_OTEL_TRACING"] = "true"
            settings["management.opentelemetry.tracing.export.otlp.endpoint"] = f"{otlp}/v1/traces"
            settings["management.tracing.sampling.probability"] = "1"
            for part in OBSERVED:
                settings[f"spring.{part}.observation-enabled"] = "true"
        programs = []
        for name in ["stock", "front"]:
            own = {"spring.application.name": name, "server.port": ports[name]}
            options = [f"-D{key}={value}" for key, value in (settings | own).items()]
            classes = f"classes:{FIXTURES}/spring/{name}/src/main/resources:{jars}"
            command = [*java, *options, "-cp", classes, f"market.{name}.{name.title()}"]
            named = variables | {"OTEL_SERVICE_NAME": name}
            programs.append(stack.enter_context(running(command, folder, named, "ready\n")))
        for request in SPRING_REQUESTS:
            method, path = request.split()
            with suppress(HTTPError):
                url = f"http://127.0.0.1:{ports['front']}{path}"
                build_opener(ProxyHandler({})).open(
                    Request(url, method=method), timeout=PATIENCE
                ).close()
        finish(programs[::-1])


def run(name: str, otlp: str, otlp_grpc: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if name == "scripts":
            scripts(Path(folder), otlp, otlp_grpc)
        else:
            spring(Path(folder), otlp, under_agent={"agent": True, "micrometer": False}[name])


if __name__ == "__main__":
    run(*sys.argv[1:])
