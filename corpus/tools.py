"""Running tools, and keeping what they make."""

import hashlib
import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

# Paths are relative to the repository's root, where every command runs.
SOURCES = Path("corpus")
BUILT = Path(".tools/corpus")

Word = str | Path
T = TypeVar("T")
R = TypeVar("R")


class Failure(Exception):
    """A tool or a check has failed."""


def run(*command: Word, stdin: str = "") -> str:
    """The command's output."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise Failure(f"found no {command[0]}") from None
    if done.returncode:
        raise Failure(f"{Path(command[0]).name} ended with status {done.returncode}:\n{done.stderr.strip()}")
    return done.stdout


def in_parallel(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(action, items))


def make(output: Path, command: Sequence[Word], inputs: Iterable[Path]) -> Path:
    """Runs `command -o output`, unless the output already comes from this command and these contents of the inputs."""
    digest = hashlib.sha256("\0".join(map(str, command)).encode())
    for path in inputs:
        digest.update(path.read_bytes())
    stamp = output.parent / ".stamps" / output.name
    if not (output.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest()):
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        run(*command, "-o", output)
        stamp.write_text(digest.hexdigest())
    return output
