"""How a benchmark states its targets, and how it ends."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from measure import BenchError

# Names a file to which each target is added as a line of JSON, for the list that `run` prints.
LIST_VARIABLE = "PROCTOP_BENCH_TARGETS"


@dataclasses.dataclass(frozen=True)
class Target:
    what: str
    value: float = math.nan  # where it could not be measured
    most: float = 0

    @property
    def is_met(self) -> bool:
        return self.value <= self.most

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"FAILED  {self.what}"
        verdict = "met" if self.is_met else "MISSED"
        return f"{verdict:8}{self.what}: {self.value:.3g}, at most {self.most:.3g}"


def run_benchmark(main: Callable[[], Iterable[Target]]) -> NoReturn:
    """Exits with 1 unless all are met. Verdicts go to stderr, so that stdout can be JSON."""
    targets: list[Target] = []
    # Before main(), which may give up the right to open it.
    listing = Path(os.environ.get(LIST_VARIABLE, os.devnull)).open("a", encoding="utf-8")

    def add(target: Target) -> None:
        targets.append(target)
        sys.stdout.flush()
        print(target, file=sys.stderr)
        print(json.dumps(dataclasses.asdict(target)), file=listing, flush=True)

    try:
        for target in main():
            add(target)
    except BenchError as failure:
        add(Target(str(failure)))
    sys.exit(not all(target.is_met for target in targets))
