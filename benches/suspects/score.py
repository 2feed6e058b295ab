"""Says where `blastline suspects` puts the guilty commit of each fault that capture.py recorded.

usage: score.py BLASTLINE FOLDER [--only development|held-out|NAME] [--without-traces] [--explain]
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from faults import DEVELOPMENT, FAULTS, HELD_OUT, Fault
from history import check_out

MINUTE = 60 * 10**9


def deployed(recording: Path, version: str, minutes_ago: int) -> str:
    """The recording as this version's, moved so that it ends at that time."""
    batches = json.loads(gzip.decompress(recording.read_bytes()))
    resources = [it for batch in batches for it in batch["resourceSpans"]]
    spans = [span for it in resources for scope in it["scopeSpans"] for span in scope["spans"]]
    shift = time.time_ns() - minutes_ago * MINUTE - max(int(it["endTimeUnixNano"]) for it in spans)
    for span in spans:
        span.update(
            {key: str(int(span[key]) + shift) for key in ["startTimeUnixNano", "endTimeUnixNano"]}
        )
    for it in resources:
        it["resource"]["attributes"].append(
            {"key": "service.version", "value": {"stringValue": version}}
        )
    return json.dumps({"resourceSpans": resources}) + "\n"


def place(fault: Fault, options: argparse.Namespace) -> tuple[int | None, int]:
    """The guilty commit's place, behind any that it ties with, and the number of suspects."""
    with tempfile.TemporaryDirectory() as scratch:
        shop, spans = Path(scratch, "shop"), Path(scratch, "spans.jsonl")

        def blastline(*arguments: str) -> str:
            run = subprocess.run(
                [options.blastline, *arguments],
                cwd=shop,
                capture_output=True,
                text=True,
                check=False,
            )
            if run.returncode != 0:
                raise RuntimeError(f"{fault.name}: {run.stderr}")
            return run.stdout

        check_out(shop, fault)
        blastline("index")
        question = ["suspects", fault.endpoint]
        if options.without_traces:
            question += ["--since", "v1.0.0"]
        else:
            good, bad = (
                options.folder / "before.json.gz",
                options.folder / f"{fault.name}.json.gz",
            )
            spans.write_text(deployed(good, "1.0.0", 30) + deployed(bad, "1.1.0", 1))
            blastline("ingest", "traces", str(spans))
        suspects: list[Any] = json.loads(blastline(*question, "--format", "json"))["suspects"]
        if options.explain:
            print(blastline(*question))
    score = next((it["score"] for it in suspects if it["subject"] == fault.commit.subject), None)
    return None if score is None else sum(it["score"] >= score for it in suspects), len(suspects)


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores the ranking of suspects.")
    parser.add_argument("blastline", type=lambda it: Path(it).absolute())
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", help="development, held-out, or one fault's name")
    parser.add_argument(
        "--without-traces",
        action="store_true",
        help="rank by the diff and the graph alone",
    )
    parser.add_argument("--explain", action="store_true", help="print each answer")
    options = parser.parse_args()

    groups = {"development": DEVELOPMENT, "held-out": HELD_OUT, "all": FAULTS}
    groups |= {
        kind: [it for it in FAULTS if it.kind == kind]
        for kind in ["errors", "refusals", "slowness"]
    }
    places = {}
    for fault in groups.get(options.only or "all") or [
        it for it in FAULTS if it.name == options.only
    ]:
        places[fault.name], suspects = place(fault, options)
        print(
            f"{fault.name:32} {fault.kind:9} {places[fault.name] or '-'} of {suspects}",
            flush=True,
        )
    for name, faults in groups.items():
        own = [places[it.name] for it in faults if it.name in places]
        first, three = (sum(it is not None and it <= most for it in own) for most in [1, 3])
        if own:
            print(
                f"{name}: of {len(own)}, first in {first}, in the first three in {three}, "
                f"unlisted in {own.count(None)}"
            )


if __name__ == "__main__":
    main()
