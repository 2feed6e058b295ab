#!/usr/bin/env python3
"""Records which tests execute each function of a Go or Python project, by running them.

usage: truth.py go PROJECT > truth.json
       truth.py python PROJECT VENV/bin/python pytest > truth.json
       truth.py python PROJECT VENV/bin/python manage.py test > truth.json

Invariant: nothing here asks Blastline, so the truth cannot share its mistakes.

A test is a top-level Go function, as `folder::TestName`, or a pytest node id without parameters.
A function is `path:LINE`, where the line is that of its name. The functions of tests are left out.
"""

import argparse
import ast
import functools
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Executions = dict[str, set[str]]


def output(command: list[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def go_blocks(profile: Path) -> Iterator[tuple[str, int, int, bool]]:
    """Each block's file, first line and column, and whether it ran."""
    for row in profile.read_text().splitlines()[1:]:
        file, _, rest = row.rpartition(":")
        line, column = rest.split(",")[0].split(".")
        yield file, int(line), int(column), not rest.endswith(" 0")


def go_entries(project: Path, module: str, profile: Path) -> dict[tuple[str, int, int], str]:
    """Each function by its first block, which runs exactly when the function does."""
    starts = defaultdict(list)
    for file, line, column, _ in go_blocks(profile):
        starts[file].append((line, column))
    entries = {}
    for file, blocks in starts.items():
        path = file.removeprefix(f"{module}/")
        source = (project / path).read_text() if (project / path).is_file() else ""
        # Line directives renumber a generated file's blocks.
        if not path.endswith(".go") or "\n//line " in source:
            continue
        for line, text in enumerate(source.split("\n"), 1):
            if text.startswith("func ") and (later := [it for it in blocks if it[0] >= line]):
                entries[(file, *min(later))] = f"{path}:{line}"
    return entries


def go_truth(project: Path, scratch: Path) -> tuple[set[str], Executions]:
    module = output(["go", "list", "-m"], project).strip()
    tested = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}"
    binary, profile = scratch / "tests", scratch / "profile"
    suite: set[str] = set()
    executions: Executions = defaultdict(set)
    for folder in map(Path, output(["go", "list", "-f", tested, "./..."], project).splitlines()):
        build = ["go", "test", "-c", "-vet=off", f"-coverpkg={module}/...", "-o", str(binary)]
        output(build, folder)
        names = output([str(binary), "-test.list", "^(Test|Example|Fuzz)"], folder).splitlines()
        entries = None
        print(f"running the tests of {folder}", file=sys.stderr)
        for name in filter(str.isidentifier, names):
            profile.unlink(missing_ok=True)
            options = [f"-test.run=^{name}$", f"-test.coverprofile={profile}", "-test.timeout=60s"]
            run = [str(binary), *options]
            subprocess.run(run, cwd=folder, capture_output=True, check=False)
            if not profile.exists():
                print(f"{name} left no profile, and is left out", file=sys.stderr)
                continue
            test = f"{folder.relative_to(project)}::{name}"
            suite.add(test)
            entries = entries or go_entries(project, module, profile)
            for file, line, column, ran in go_blocks(profile):
                if ran and (function := entries.get((file, line, column))):
                    executions[function].add(test)
    return suite, executions


def python_names(path: Path) -> dict[int, int]:
    """The line of each function's name, by its first line, which is that of any decorator."""
    return {
        min(it.lineno for it in [node, *node.decorator_list]): node.lineno
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def python_truth(project: Path, scratch: Path, command: list[str]) -> tuple[set[str], Executions]:
    result, (python, *runner) = scratch / "started.json", command
    recorder = Path(__file__).resolve().with_name("recorder.py")
    recording = [python, str(recorder), str(result), *runner]
    subprocess.run(recording, cwd=project, stdout=sys.stderr, check=False)

    started = json.loads(result.read_text())
    executions: Executions = defaultdict(set)
    names = functools.cache(python_names)
    for test, functions in started.items():
        for file, first_line in functions:
            path = Path(file).relative_to(project)
            is_source = path.suffix == ".py" and Path(file).is_file() and not is_test_code(path)
            if is_source and (line := names(Path(file)).get(first_line)):
                executions[f"{path}:{line}"].add(test)
    return set(started), executions


def is_test_code(path: Path) -> bool:
    return any(part.startswith(("test", "conftest")) for part in path.parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("language", choices=["go", "python"])
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    parser.add_argument("command", nargs=argparse.REMAINDER, help="what runs Python's tests")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.language == "go":
            suite, executions = go_truth(arguments.project, Path(scratch))
        else:
            suite, executions = python_truth(arguments.project, Path(scratch), arguments.command)
    functions = {function: sorted(tests) for function, tests in sorted(executions.items())}
    json.dump(
        {"language": arguments.language, "suite": sorted(suite), "functions": functions}, sys.stdout
    )


if __name__ == "__main__":
    main()
