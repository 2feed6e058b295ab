"""Compares blast radii with the functions that an application's routes were seen to run.

Each recorded function is taken as the change. docs/internals/applications.md has the method.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from graph import Graph, Route, route_named, routes_among, served


@dataclass(frozen=True)
class Outcome:
    function: str
    ran_for: set[Route]
    reached: set[Route]
    has_gap: bool

    @property
    def lost(self) -> set[Route]:
        return self.ran_for - self.reached

    @property
    def recall(self) -> float:
        return 1 - len(self.lost) / len(self.ran_for)


def read_recording(path: Path, left_out: set[Route]) -> dict[str, set[Route]]:
    """The routes that ran each function, by its `file:line`."""
    routes: dict[str, set[Route]] = defaultdict(set)
    for line in filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines()):
        request = json.loads(line)
        if (route := route_named(request["route"])) not in left_out:
            for function in request["ran"]:
                routes[function].add(route)
    return routes


def figures(outcomes: list[Outcome], route_count: int) -> dict[str, float]:
    return {
        "recall": fmean(it.recall for it in outcomes),
        "none": fmean(it.recall == 0 for it in outcomes),
        "silent": fmean(bool(it.lost) and not it.has_gap for it in outcomes),
        "needless": fmean(not it.lost and it.has_gap for it in outcomes),
        "width": fmean(len(it.reached) for it in outcomes) / route_count,
        "true_width": fmean(len(it.ran_for) for it in outcomes) / route_count,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("recording", type=Path, help="what a program of recorders/ wrote")
    parser.add_argument("--misses", action="store_true", help="first list what was lost")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as store, ThreadPoolExecutor(2) as pool:
        graph = Graph(options.binary, options.checkout, Path(store))
        graph.ask("index", ".")
        nodes = graph.ask("export")["nodes"]
        of_tests = {route_named(it["name"]) for it in nodes if it["kind"] == "route" and it["test"]}
        ran = read_recording(options.recording, of_tests - routes_among(nodes))
        if not ran:
            parser.error(f"{options.recording} holds no function")
        routes = set().union(*ran.values())
        found = served(routes, routes_among(nodes))

        def judge(function: str) -> Outcome:
            report = graph.ask("impact", function)
            reached = served(routes, routes_among(report["changed"] + report["impacted"]))
            return Outcome(function, ran[function], reached, bool(report["gaps"]))

        outcomes = []
        for outcome in pool.map(judge, sorted(ran)):
            outcomes.append(outcome)
            if len(outcomes) % 100 == 0:
                print(f"{len(outcomes)} of {len(ran)} functions", file=sys.stderr)

    if options.misses:
        for method, path in sorted(routes - found):
            print(f"no route {method} {path}")
        for it in filter(lambda it: it.lost, outcomes):
            example, said = " ".join(min(it.lost)), "gap" if it.has_gap else "silent"
            print(f"{it.function} lost {len(it.lost)} of {len(it.ran_for)}: {example} ({said})")
    shares = {"found": len(found) / len(routes), **figures(outcomes, len(routes))}
    counts = {"routes": len(routes), "functions": len(ran)}
    print(json.dumps(counts | {name: round(share, 3) for name, share in shares.items()}))


if __name__ == "__main__":
    main()
