"""Tables that the program in tables/ writes, and ways to list them."""

import functools
import os
from pathlib import Path

from harness import BINARY, ROOT, Bench, Finished, Word, command


@functools.cache
def writer() -> Path:
    program = BINARY.with_name("bench-tables")
    command("go", "build", "-o", program, "./scripts/bench/tables", cwd=ROOT)
    return program


def shaped(bench: Bench, shape: str, n: int) -> Path:
    return bench.kept(f"{shape}-{n}", lambda path: command(writer(), shape, str(n), path))


def cold_ls(table: Path, view: str, *flags: Word) -> Finished:
    """Lists a view with a new process."""
    return command(BINARY, "ls", *flags, table, view)


def count_files(view: Path) -> int:
    return len(os.listdir(view))


def demo(bench: Bench) -> Path:
    return bench.kept("demo", lambda path: command(BINARY, "demo", path))
