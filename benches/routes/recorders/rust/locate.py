"""Turns the addresses in a Rust recording into lines. Run it in the application's root."""

import json
import linecache
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path.cwd()


def function_at(place: str) -> str | None:
    """`file:line` if a function is written there: not derived, and no test."""
    file, _, line = place.partition(" ")[0].rpartition(":")
    path = Path(file)
    if not (path.is_relative_to(ROOT) and line.isdigit()) or "test" in str(path.relative_to(ROOT)):
        return None
    is_written = re.search(r"\bfn\b", linecache.getline(file, int(line)))
    is_in_tests = "mod tests {\n" in linecache.getlines(file)[: int(line)]
    return f"{path.relative_to(ROOT)}:{line}" if is_written and not is_in_tests else None


def main(recording: str) -> None:
    requests = [json.loads(line) for line in Path(recording).read_text().splitlines()]
    for program in sorted({it["program"] for it in requests}):
        own = [it for it in requests if it["program"] == program]
        addresses = sorted({address for it in own for address in it["ran"]})
        asked = "\n".join(map(hex, addresses))
        places = subprocess.check_output(["addr2line", "-e", program], input=asked, text=True)
        functions = dict(zip(addresses, map(function_at, places.splitlines()), strict=True))
        for request in own:
            ran = sorted(
                {function for address in request["ran"] if (function := functions[address])}
            )
            print(json.dumps({"route": request["route"], "ran": ran}))


if __name__ == "__main__":
    main(*sys.argv[1:])
