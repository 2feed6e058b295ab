"""Records the functions that a Django, Flask or Starlette application runs for each request.

Run its tests from its root, on Python 3.12 or later, with this folder on PYTHONPATH:

    ROUTE_RECORDING=out.jsonl pytest -p route_recorder
"""

import ast
import atexit
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

ROOT = Path.cwd()
NOT_THE_APPLICATION = {"test", "tests", "migrations", "conftest.py", "site-packages"}
MONITORING: Any = vars(sys)["monitoring"]
METHOD_NOT_ALLOWED = 405

started: set[CodeType] = set()


@cache
def functions_in(file: str) -> dict[int, str]:
    """Each function's `file:line`, by the line that its code knows: its first decorator's."""
    path = Path(file)
    if not (path.is_relative_to(ROOT) and path.suffix == ".py") or NOT_THE_APPLICATION & set(
        path.parts
    ):
        return {}
    nodes = ast.walk(ast.parse(path.read_bytes()))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    name = path.relative_to(ROOT).as_posix()
    return {[*it.decorator_list, it][0].lineno: f"{name}:{it.lineno}" for it in functions}


def note_start(code: CodeType, _offset: int) -> object:
    started.add(code)
    # It is not reported again until the next request restarts events.
    return MONITORING.DISABLE


def plain(pattern: str) -> str:
    """`^users/(?P<id>[0-9]+)/$` and `/users/<int:id>` are both `/users/{}`."""
    pattern = re.sub(r"\(\?P<\w+>[^()]*\)|<[^<>]+>", "{}", pattern)
    return "/" + re.sub(r"[\\^$?]", "", pattern).lstrip("/")


@contextmanager
def recording() -> Iterator[Callable[[str, str], None]]:
    """Yields the function that gives the request its route. One that gets none is left out."""
    routes: list[str] = []
    started.clear()
    MONITORING.restart_events()
    try:
        yield lambda method, pattern: routes.append(f"{method} {plain(pattern)}")
    finally:
        ran = {functions_in(code.co_filename).get(code.co_firstlineno) for code in list(started)}
        with Path(os.environ["ROUTE_RECORDING"]).open("a") as out:
            for route in routes:
                print(json.dumps({"route": route, "ran": sorted(filter(None, ran))}), file=out)


def watch_django() -> None:
    handler = import_module("django.core.handlers.base").BaseHandler
    respond = handler.get_response

    def get_response(self: object, request: Any) -> Any:
        with recording() as name:
            response = respond(self, request)
            if request.resolver_match and response.status_code != METHOD_NOT_ALLOWED:
                name(request.method, request.resolver_match.route)
            return response

    handler.get_response = get_response


def watch_flask() -> None:
    flask = import_module("flask")
    dispatch = flask.Flask.full_dispatch_request

    def full_dispatch_request(*arguments: object) -> Any:
        with recording() as name:
            if flask.request.url_rule:
                name(flask.request.method, flask.request.url_rule.rule)
            return dispatch(*arguments)

    flask.Flask.full_dispatch_request = full_dispatch_request


def watch_starlette() -> None:
    application = import_module("starlette.applications").Starlette
    serve = application.__call__

    async def call(self: object, scope: dict[str, Any], *channels: object) -> None:
        with recording() as name:
            try:
                await serve(self, scope, *channels)
            finally:
                route = scope.get("route")
                if scope.get("method") in (getattr(route, "methods", None) or ()):
                    name(scope["method"], scope["route"].path)

    application.__call__ = call


for package, watch in {
    "django": watch_django,
    "flask": watch_flask,
    "starlette": watch_starlette,
}.items():
    if find_spec(package):
        watch()
MONITORING.use_tool_id(MONITORING.PROFILER_ID, "route recorder")
MONITORING.register_callback(MONITORING.PROFILER_ID, MONITORING.events.PY_START, note_start)
MONITORING.set_events(MONITORING.PROFILER_ID, MONITORING.events.PY_START)
atexit.register(MONITORING.set_events, MONITORING.PROFILER_ID, 0)
