"""Makes each fault's repository: the shop at v1.0.0, and 20 commits later at v1.1.0."""

import random
import subprocess
from pathlib import Path

from edits import CATALOG_MAIN, Commit, ConflictError, Files, append, swap, versions
from faults import Fault
from ordinary import ORDINARY

SHOP = Path(__file__).resolve().parents[2] / "examples/shop"
COMMITS = 20
# A panic would end the catalog. Here it recovers, and records where the panic was.
RECOVERY = """package main

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func recovering(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler,
) (response any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			span := trace.SpanFromContext(ctx)
			span.RecordError(fmt.Errorf("%v", cause), trace.WithStackTrace(true))
			err = status.Error(codes.Internal, "internal error")
		}
	}()
	return next(ctx, request)
}
"""


def git(folder: Path, *arguments: str, given: bytes = b"") -> str:
    run = subprocess.run(
        ["git", *arguments], cwd=folder, input=given, stdout=subprocess.PIPE, check=True
    )
    return run.stdout.decode()


def first_version() -> Files:
    paths = [it for it in git(SHOP, "ls-files").splitlines() if not it.startswith("traces/")]
    files = {path: (SHOP / path).read_text() for path in paths}
    append("catalog/recover.go", RECOVERY)(files)
    swap(
        CATALOG_MAIN,
        "grpc.NewServer(",
        "grpc.NewServer(grpc.UnaryInterceptor(recovering), ",
    )(files)
    return files


def commits_around(fault: Fault, start: Files) -> list[Commit]:
    """Puts ordinary commits at random places, where all then still apply. The draw is seeded."""
    dice = random.Random(fault.name)
    chosen = [fault.commit]
    for commit in dice.sample(ORDINARY, len(ORDINARY)):
        at = dice.randint(0, len(chosen))
        longer = [*chosen[:at], commit, *chosen[at:]]
        try:
            versions(start, longer)
        except ConflictError:
            continue
        chosen = longer
        if len(chosen) == COMMITS:
            return chosen
    raise ConflictError(f"too few commits go with {fault.name}")


def check_out(folder: Path, fault: Fault | None) -> None:
    """Leaves what was built there before. Without a fault it stops at v1.0.0."""
    start = first_version()
    commits = commits_around(fault, start) if fault else []
    subjects = ["Open the shop", *(it.subject for it in commits)]
    stream, known = "", Files()
    for number, (subject, files) in enumerate(
        zip(subjects, [start, *versions(start, commits)], strict=True), 1
    ):
        stream += f"commit refs/heads/main\nmark :{number}\n"
        time = 1_700_000_000 + number * 3600
        stream += f"committer Shop <shop@example.com> {time} +0000\n{data(subject)}"
        changed = (path for path in files if files[path] != known.get(path))
        stream += "".join(f"M 100644 inline {path}\n{data(files[path])}" for path in changed)
        known = files
    stream += f"reset refs/tags/v1.0.0\nfrom :1\nreset refs/tags/v1.1.0\nfrom :{len(subjects)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    git(folder, "fast-import", "--quiet", "--force", given=stream.encode())
    git(folder, "reset", "-q", "--hard")


def data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
