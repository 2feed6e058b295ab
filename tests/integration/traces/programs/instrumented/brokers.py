"""What the instrumented applications talk to, each on a free loopback port."""

import hashlib
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from signal import SIGKILL

PROJECT = Path(__file__).resolve().parents[5]
TOOLS = PROJECT / ".tools"
PATIENCE = 400
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def tool(name: str) -> Path:
    if not (TOOLS / name).exists():
        raise SystemExit(f"{TOOLS / name} is missing; tests/run --full installs it")
    return TOOLS / name


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], ready: str = ""
) -> Iterator[subprocess.Popen[bytes]]:
    """Waits until the program has printed `ready`. It and its children are killed at the end."""
    log = folder / f"{time.monotonic_ns()}.log"
    with log.open("wb") as output:
        program = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", **variables},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while ready not in log.read_text():
            if program.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[-1]} did not start")
            time.sleep(0.2)
        yield program
    except Exception as error:
        error.add_note(f"{command[-1]} said: {log.read_text()[-2000:]}")
        raise
    finally:
        if program.poll() is None:
            os.killpg(program.pid, SIGKILL)
            program.wait()


@contextmanager
def rabbitmq(folder: Path) -> Iterator[int]:
    programs, port = tool("rabbitmq/env/bin"), free_port()
    (folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\n")
    (folder / "plugins").write_text("[].")
    variables = {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        "RABBITMQ_LOGS": "-",
        "RABBITMQ_LOG_BASE": str(folder),
        "RABBITMQ_MNESIA_BASE": str(folder / "rabbitmq"),
        "RABBITMQ_NODENAME": "rabbit@localhost",
        "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1 +sbwt none "
        "-kernel inet_dist_use_interface {127,0,0,1}",
    }
    # Left to itself, the broker would start a name server that outlives it.
    with (
        running([programs / "epmd"], folder, variables),
        running([programs / "rabbitmq-server"], folder, variables, "Server startup complete"),
    ):
        yield port


@contextmanager
def kafka(folder: Path) -> Iterator[int]:
    port, controller = free_port(), free_port()
    settings = [
        "process.roles=broker,controller",
        "node.id=1",
        f"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
        "controller.listener.names=CONTROLLER",
        f"controller.quorum.voters=1@127.0.0.1:{controller}",
        "log.dirs=kafka",
        "offsets.topic.num.partitions=1",
        "offsets.topic.replication.factor=1",
        "group.initial.rebalance.delay.ms=0",
    ]
    (folder / "kafka.properties").write_text("\n".join(settings))
    java = [*JAVA, "-cp", f"{tool('kafka/lib')}/*"]
    storage = "kafka.tools.StorageTool format -t AAAAAAAAQACAAAAAAAAAAQ -c kafka.properties"
    subprocess.run([*java, *storage.split()], cwd=folder, check=True, capture_output=True)
    with running([*java, "kafka.Kafka", "kafka.properties"], folder, {}):
        yield port


class Aws(BaseHTTPRequestHandler):
    """Just enough of SQS, with one queue, and of SNS."""

    queue: list[dict[str, str]] = []

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        match self.headers["X-Amz-Target"]:
            case "AmazonSQS.SendMessage":
                text = json.loads(body)["MessageBody"]
                self.queue.append({"MessageId": "1", "Body": text})
                digest = hashlib.md5(text.encode()).hexdigest()
                answer = json.dumps({"MessageId": "1", "MD5OfMessageBody": digest})
            case "AmazonSQS.ReceiveMessage":
                answer = json.dumps({"Messages": [self.queue.pop()]} if self.queue else {})
            case _:
                answer = "<PublishResponse><PublishResult/></PublishResponse>"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_request(self, code: int | str = "", size: int | str = "") -> None:
        pass


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
