"""Compares the routes found in source with the OpenAPI document that the application generated.

The application is indexed without any such document. docs/internals/applications.md has the method.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from graph import Graph, Route, route_named, routes_among, served

METHODS = {"get", "put", "post", "delete", "patch", "head"}
DECLARES_OPENAPI = re.compile(
    rb"""(?:^|[{,])\s*"?(?:openapi|swagger)"?: *["']?[23]\.""", re.MULTILINE
)


def listed_in(document: Path) -> set[Route]:
    text = document.read_text(encoding="utf-8-sig")
    # A test's snapshot has a heading above the JSON.
    content = json.loads(text[text.index("{") :])
    base = content.get("basePath", "").rstrip("/")
    operations = (
        (method, path) for path, item in content["paths"].items() for method in METHODS & set(item)
    )
    return {route_named(f"{method} {base}{path}") for method, path in operations}


def documents_among(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    texts = (
        it for it in paths if it.suffix in {".json", ".yaml", ".yml", ".snap"} and it.is_file()
    )
    return [it.name for it in texts if DECLARES_OPENAPI.search(it.read_bytes())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("document", type=Path, help="in JSON")
    parser.add_argument(
        "--prefix", default="", help="of a document whose paths leave it to `servers`"
    )
    parser.add_argument("--misses", action="store_true", help="first list the routes that differ")
    options = parser.parse_args()
    listed = {(method, options.prefix + path) for method, path in listed_in(options.document)}

    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(options.checkout, Path(scratch, "source"), ignore=documents_among)
        graph = Graph(options.binary, copy, Path(scratch, "store"))
        graph.ask("index", ".")
        found = routes_among(graph.ask("export")["nodes"])

    # A document covers one part of an application, such as `/api/v5`, and says nothing of the rest.
    part = os.path.commonprefix([path.split("/")[:-1] for _, path in listed if path.count("/") > 1])
    paths = {path for _, path in listed}
    unlisted = {
        (method, path)
        for method, path in found - listed
        if path.split("/")[: len(part)] == list(part) and not (method == "ANY" and path in paths)
    }
    missed = listed - served(listed, found)
    if options.misses:
        for label, routes in {"missed": missed, "unlisted": unlisted}.items():
            for method, path in sorted(routes):
                print(label, method, path)
    share = round(1 - len(missed) / len(listed), 3)
    print(json.dumps({"listed": len(listed), "found": share, "unlisted": len(unlisted)}))


if __name__ == "__main__":
    main()
