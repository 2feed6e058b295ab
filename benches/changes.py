#!/usr/bin/env python3
"""Replays a clone's last commits as pull requests, or times a change to ten files.

A replay judges each first-parent commit against its parent, in a temporary clone whose store
follows the history. It prints each verdict with its reasons, then the shares of levels and rules.

The ten-file change is a patch that raises one number in each of the ten largest source files of one
extension, so it needs no edit of the clone. It is timed beside a full index of the same tree.
"""

import argparse
import difflib
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

FILES = 10
RUNS = 5
NUMBER = re.compile(r"^(\s+(?:if|return) [^\"'`/#]*? )(\d+)\b", re.MULTILINE)


def run(command: list[str], folder: Path) -> tuple[str, float, float]:
    """Standard output, seconds, and seconds of CPU time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    seconds, after = (
        time.monotonic() - start,
        resource.getrusage(resource.RUSAGE_CHILDREN),
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with {done.returncode}: {done.stderr}")
    return (
        done.stdout,
        seconds,
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
    )


def check(report: Any) -> None:
    """Every path starts at something changed, and a file that is not covered is a gap."""
    changed = {node["id"] for node in report["changed"]}
    for node in report["impacted"]:
        if not changed & {node["path"][0]["source"], node["path"][0]["target"]}:
            sys.exit(f"nothing changed leads to {node['id']} in {report['head']}")
    is_uncovered = any(file["uncovered"] for file in report["files"])
    if is_uncovered != any(gap["kind"] == "uncovered" for gap in report["gaps"]):
        sys.exit(f"files and gaps disagree in {report['head']}")


def replay(blastline: list[str], clone: Path, commits: list[str], reports: Path | None) -> None:
    """`clone` is left at another commit."""
    levels: Counter[str] = Counter()
    rules: Counter[str] = Counter()
    indexed = ""
    for commit in commits:
        about = run(["git", "log", "-1", "--format=%H %P%n%h %s", commit], clone)[0].splitlines()
        head, base, *_ = about[0].split()
        # One index serves as this commit's head and as the next one's base.
        if indexed != base:
            run(["git", "checkout", "--quiet", "--force", "--detach", head], clone)
            run([*blastline, "index"], clone)
            indexed = head
        text = run([*blastline, "impact", "--diff", f"{base}..{head}"], clone)[0]
        report = json.loads(text)
        check(report)
        if reports:
            (reports / f"{head[:10]}.json").write_text(text)
        grave = [rule for rule in report["risk"]["rules"] if rule["level"] not in ("none", "low")]
        levels[report["risk"]["level"]] += 1
        rules.update({rule["name"] for rule in grave})
        reasons = [f"{rule['name']}: {rule['reason']}" for rule in grave]
        reasons += [f"{it['level']}: {it['message']}" for it in report["findings"]]
        print(
            f"{report['risk']['level']:7} {about[1][:90]}",
            *reasons,
            sep="\n    ",
            flush=True,
        )
    for counts in (levels, rules):
        print(", ".join(f"{number} {name}" for name, number in counts.most_common()))


def ten_file_patch(clone: Path, extension: str) -> str:
    names = run(["git", "ls-files", f"*.{extension}"], clone)[0].splitlines()
    files = [clone / name for name in names if "test" not in name and (clone / name).is_file()]
    patches = []
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        old, name = file.read_text(), file.relative_to(clone)
        new = NUMBER.sub(lambda found: f"{found[1]}{int(found[2]) + 1}", old, count=1)
        if new != old and "generated" not in old[:1000].lower():
            patch = difflib.unified_diff(
                old.splitlines(True), new.splitlines(True), f"a/{name}", f"b/{name}"
            )
            patches.append("".join(patch))
    return "".join(patches[:FILES])


def time_ten_files(blastline: list[str], clone: Path, patch: Path) -> None:
    _, index_seconds, index_cpu = run([*blastline, "index"], clone)
    print(f"index: {index_seconds:.2f} s, {index_cpu:.2f} s CPU", flush=True)
    runs = [run([*blastline, "impact", "--patch", str(patch)], clone) for _ in range(RUNS)]
    report = json.loads(runs[0][0])
    seconds, cpu = (
        statistics.median(it[1] for it in runs),
        statistics.median(it[2] for it in runs),
    )
    counts = ", ".join(f"{len(report[name])} {name}" for name in ("files", "changed", "impacted"))
    print(f"{counts}: {seconds:.2f} s, {cpu:.2f} s CPU, {cpu / index_cpu:.0%} of the index's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commits", type=int, default=100, help="how many to replay")
    parser.add_argument("--only", nargs="+", metavar="COMMIT", help="replay these instead")
    parser.add_argument("--reports", type=Path, help="a folder to keep each commit's report in")
    parser.add_argument("--time", metavar="EXTENSION", help="time a change to ten such files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, clone = Path(name), arguments.clone.resolve()
        blastline = [
            str(arguments.binary.resolve()),
            "--db",
            f"{folder}/db",
            "--format",
            "json",
        ]
        if arguments.time:
            (folder / "ten.patch").write_text(ten_file_patch(clone, arguments.time))
            time_ten_files(blastline, clone, folder / "ten.patch")
            return
        last = [
            "git",
            "rev-list",
            "--first-parent",
            "--min-parents=1",
            f"-{arguments.commits}",
        ]
        commits = arguments.only or run([*last, "--reverse", "HEAD"], clone)[0].split()
        run(
            [
                "git",
                "clone",
                "--quiet",
                "--shared",
                "--no-checkout",
                str(clone),
                "clone",
            ],
            folder,
        )
        if arguments.reports:
            arguments.reports.mkdir(parents=True, exist_ok=True)
        replay(blastline, folder / "clone", commits, arguments.reports)


if __name__ == "__main__":
    main()
