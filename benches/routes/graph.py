"""Asks Blastline about one application, and names routes so that two sources can be compared."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Route = tuple[str, str]
"""A method, and a path whose parameters have lost their names."""


def route_named(name: str) -> Route:
    method, _, path = name.partition(" ")
    return method.upper(), re.sub(r"\{[^/]*\}", "{}", path).rstrip("/").lower()


def routes_among(nodes: list[Json]) -> set[Route]:
    return {
        route_named(node["name"]) for node in nodes if node["kind"] == "route" and not node["test"]
    }


def served(wanted: set[Route], found: set[Route]) -> set[Route]:
    """Those of `wanted` that were found, for their own method or for any."""
    return {route for route in wanted if route in found or ("ANY", route[1]) in found}


@dataclass(frozen=True)
class Graph:
    binary: Path
    checkout: Path
    store: Path

    def ask(self, *arguments: str) -> Json:
        command = [
            str(self.binary.resolve()),
            "--db",
            str(self.store),
            "--format",
            "json",
            *arguments,
        ]
        answer = subprocess.run(
            command, cwd=self.checkout, capture_output=True, text=True, check=False
        )
        if answer.returncode != 0:
            raise SystemExit(f"blastline {' '.join(arguments)}: {answer.stderr}")
        report: Json = json.loads(answer.stdout)
        return report
