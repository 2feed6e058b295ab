"""Runs the shop at v1.0.0 and with each fault, and keeps the spans for score.py.

usage: examples/shop/.build/venv/bin/python benches/suspects/capture.py FOLDER [BUILT_SHOP]

Run examples/shop/scripts/build first; needs nats-server on PATH.
What FOLDER already has is not recorded again.
"""

import gzip
import importlib
import json
import random
import statistics
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from collections import defaultdict
from http.server import HTTPServer
from pathlib import Path
from typing import Any

from faults import FAULTS, Fault
from history import SHOP, check_out

VISITS = 30
SKUS = ["kettle", "mug", "sencha"]

# For each kind of request, each one's status and milliseconds.
Answers = dict[str, list[tuple[int, float]]]


def visit(storefront: str, number: int, dice: random.Random, answers: Answers) -> None:
    """One customer. Some ask for what is not there, so every version refuses some requests."""

    def ask(kind: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            storefront + path, data, {"Content-Type": "application/json"}
        )
        start, answer = time.monotonic(), {}
        try:
            with urllib.request.urlopen(request, timeout=120) as response:
                status, answer = response.status, json.load(response)
        except urllib.error.HTTPError as refusal:
            status = refusal.code
        answers[kind].append((status, 1000 * (time.monotonic() - start)))
        return answer

    ask("list", "/api/products")
    ask("show", f"/api/products/{'whisk' if number % 6 == 5 else dice.choice(SKUS)}")
    wanted = dice.sample(SKUS, 0 if number % 15 == 14 else dice.randint(1, 3))
    order = ask(
        "buy",
        "/api/checkout",
        {"lines": [{"sku": sku, "quantity": dice.randint(1, 4)} for sku in wanted]},
    )
    ask(
        "track",
        f"/api/orders/{'lost' if number % 6 == 2 else order.get('id', 'lost')}/shipment",
    )


def run(shop: Path, fault: Fault | None, target: Path) -> None:
    check_out(shop, fault)
    subprocess.run(
        ["go", "-C", "catalog", "build", "-buildvcs=false", "-o", "../.build/catalog"],
        cwd=shop,
        check=True,
    )
    subprocess.run(["node_modules/.bin/tsc", "--noCheck"], cwd=shop / "storefront", check=True)
    # The copy's own scripts, which run the copy.
    record, system = (
        importlib.import_module("record"),
        importlib.import_module("system"),
    )
    receiver = HTTPServer(("127.0.0.1", 0), record.Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    record.batches.clear()
    dice = random.Random(target.name)
    answers: Answers = defaultdict(list)
    with system.running_shop(f"http://127.0.0.1:{receiver.server_port}") as storefront:
        for number in range(VISITS):
            visit(storefront, number, dice, answers)
    receiver.shutdown()
    target.write_bytes(gzip.compress(json.dumps(record.batches).encode()))
    summary = []
    for kind, own in answers.items():
        refused, failed = (sum(status // 100 == it for status, _ in own) for it in [4, 5])
        median = statistics.median(took for _, took in own)
        summary.append(f"{kind} {refused}/{failed} {median:.0f} ms")
    print(
        f"{target.name}: refused/failed and median: {', '.join(summary)}",
        file=sys.stderr,
    )


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    built = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else SHOP
    shop = folder / "shop"
    check_out(shop, None)
    for path in [".build/venv", "storefront/node_modules"]:
        (shop / path).parent.mkdir(exist_ok=True)
        if not (shop / path).exists():
            (shop / path).symlink_to(built / path)
    sys.path.append(str(shop / "scripts"))
    for fault in [None, *FAULTS]:
        target = folder / f"{fault.name if fault else 'before'}.json.gz"
        if not target.exists():
            run(shop, fault, target)


if __name__ == "__main__":
    main()
