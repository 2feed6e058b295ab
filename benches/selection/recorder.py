"""Runs a Python test suite, and notes which functions each test starts. `truth.py` runs it.

usage: python recorder.py RESULT.json pytest|SCRIPT [ARGUMENT...]

It needs Python 3.12, whose monitoring reports a function once for each test and then costs nothing.
"""

import inspect
import json
import os
import runpy
import sys
import unittest
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any

monitoring = vars(sys)["monitoring"]
PROJECT = Path.cwd()
# The file and first line of each function, by the test that started it.
started: dict[str, set[tuple[str, int]]] = defaultdict(set)
running: list[str] = []


def on_start(code: CodeType, _offset: int) -> object:
    if running and code.co_filename.startswith(f"{PROJECT}/") and code.co_name[0] != "<":
        started[running[-1]].add((code.co_filename, code.co_firstlineno))
    return monitoring.DISABLE


@contextmanager
def recording(test: str) -> Iterator[None]:
    started.setdefault(test, set())
    running.append(test)
    monitoring.restart_events()
    try:
        yield
    finally:
        running.pop()


def run_pytest(arguments: list[str]) -> None:
    pytest: Any = __import__("pytest")

    def protocol(_plugin: object, item: Any) -> Iterator[None]:
        with recording(item.nodeid.partition("[")[0]):
            yield

    hooks = {"pytest_runtest_protocol": pytest.hookimpl(hookwrapper=True)(protocol)}
    pytest.main(arguments, plugins=[type("Recorder", (), hooks)()])


def run_script(script: str, arguments: list[str]) -> None:
    """For a runner that is built on `unittest`, such as `manage.py test`."""
    run = unittest.TestCase.run

    def recorded(case: unittest.TestCase, result: Any = None) -> Any:
        file = os.path.relpath(inspect.getfile(type(case)), PROJECT)
        with recording("::".join([file, type(case).__name__, case.id().rpartition(".")[2]])):
            return run(case, result)

    setattr(unittest.TestCase, "run", recorded)  # noqa: B010
    sys.argv = [script, *arguments]
    runpy.run_path(script, run_name="__main__")


def main() -> None:
    result, runner, *arguments = sys.argv[1:]
    sys.path[0] = str(PROJECT)
    monitoring.use_tool_id(monitoring.PROFILER_ID, "recorder")
    monitoring.register_callback(monitoring.PROFILER_ID, monitoring.events.PY_START, on_start)
    monitoring.set_events(monitoring.PROFILER_ID, monitoring.events.PY_START)
    try:
        if runner == "pytest":
            run_pytest(arguments)
        else:
            run_script(runner, arguments)
    finally:
        Path(result).write_text(json.dumps({test: sorted(it) for test, it in started.items()}))


if __name__ == "__main__":
    main()
