"""Prints the version of all packages: a tag such as v1.2.0, or else the last tag, the commit's time and its hash."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def git(*words: str) -> str:
    """Returns nothing if the command fails."""
    env = {**os.environ, "TZ": "UTC"}
    return subprocess.run(["git", *words], cwd=ROOT, env=env, capture_output=True, text=True).stdout.strip()


def version() -> str:
    if not (ROOT / ".git").exists():
        return "0.0.0+unknown"
    describe = ["describe", "--tags", "--match", "v[0-9]*"]
    tag, local = git(*describe, "--exact-match"), []
    if not tag:
        tag = git(*describe, "--abbrev=0") or "v0.0.0"
        # The g keeps pip from taking a hash of digits for a number, and dropping its leading zeros.
        local.append(git("log", "-1", "--date=format-local:%Y%m%d%H%M%S", "--format=git%cd.g%h"))
    if git("status", "--porcelain"):
        local.append("dirty")
    return f"{tag.removeprefix('v')}+{'.'.join(local)}".removesuffix("+")


if __name__ == "__main__":
    print(version())
