"""Commits to the example shop, as edits that can be made in any order in which they still apply."""

import re
from collections.abc import Callable
from dataclasses import dataclass

Files = dict[str, str]
Edit = Callable[[Files], None]

PRICING = "catalog/pricing/pricing.go"
PRODUCTS = "catalog/products/products.go"
SERVER = "catalog/server.go"
CATALOG_MAIN = "catalog/main.go"
APP = "storefront/src/app.ts"
CART = "storefront/src/cart.ts"
CLIENT = "storefront/src/catalog.ts"
ERRORS = "storefront/src/errors.ts"
EVENTS = "storefront/src/events.ts"
CHECKOUT = "storefront/src/routes/checkout.ts"
ORDERS = "storefront/src/routes/orders.ts"
BROWSE = "storefront/src/routes/products.ts"
API = "fulfilment/fulfilment/api.py"
CONSUMER = "fulfilment/fulfilment/consumer.py"
SHIPMENTS = "fulfilment/fulfilment/shipments.py"


class ConflictError(Exception):
    """An earlier commit took away what this edit needs."""


@dataclass(frozen=True)
class Commit:
    subject: str
    edits: tuple[Edit, ...]
    # Each file with a name that the commit takes out of it, and that no later one may use.
    retired: tuple[tuple[str, str], ...] = ()


def commit(subject: str, *edits: Edit) -> Commit:
    return Commit(subject, edits)


def swap(path: str, old: str, new: str) -> Edit:
    def edit(files: Files) -> None:
        if old not in files[path]:
            raise ConflictError(f"{path} has no {old!r}")
        files[path] = files[path].replace(old, new, 1)

    return edit


def before(path: str, anchor: str, text: str) -> Edit:
    return swap(path, anchor, text + anchor)


def append(path: str, text: str) -> Edit:
    return lambda files: files.update({path: files.get(path, "") + text})


def need(path: str, statement: str) -> Edit:
    """Adds an import, unless the file has it."""

    def edit(files: Files) -> None:
        if statement + "\n" not in files[path]:
            start = re.search(r'^package \w+\n\n|\A""".*"""\n\n', files[path], re.MULTILINE)
            at = start.end() if start else 0
            files[path] = f"{files[path][:at]}{statement}\n{files[path][at:]}"

    return edit


def rename(subject: str, old: str, new: str, *paths: str) -> Commit:
    def edit(files: Files) -> None:
        for path in paths:
            files[path] = re.sub(rf"\b{old}\b", new, files[path])

    return Commit(subject, (edit,), tuple((path, old) for path in paths))


def versions(start: Files, commits: list[Commit]) -> list[Files]:
    """The files after each commit."""
    found = [start]
    for each in commits:
        found.append(dict(found[-1]))
        for edit in each.edits:
            edit(found[-1])
    for path, name in (it for each in commits for it in each.retired):
        if re.search(rf"\b{name}\b", found[-1][path]):
            raise ConflictError(f"{path} uses {name} again")
    return found[1:]
