"""What every corpus is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    """One input to Warpline."""

    name: str
    """Such as `cuda/norm.raw`."""
    build: Callable[[], list[Path]]
    """Makes the files to link, unless they are up to date."""
    arch: str = "sm_80"
    in_sample: bool = False
    """Whether CI takes it."""
