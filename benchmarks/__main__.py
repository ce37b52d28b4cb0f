"""`python -m benchmarks [AREA ...]` prints the tables of docs/performance.md.

Run it with nothing else running. Inputs are drawn afresh, so nothing can be tuned to them.
"""

import importlib
import os
import sys
from tempfile import TemporaryDirectory

from benchmarks.timing import DATA, Row

AREAS = [
    "prediction",
    "variants",
    "stages",
    "scoring",
    "analysis",
    "evaluation",
    "hic",
    "published",
]


def line(row: Row) -> str:
    def amount(value: float) -> str:
        return f"{value:,.0f} {row.unit}" if value >= 100 else f"{value:.3g} {row.unit}"

    baseline, gain = row.baseline_name, ""
    if row.baseline is not None:
        baseline = f"{amount(row.baseline)}, {row.baseline_name}"
        gain = f"{row.baseline / row.value:,.1f}x"
    return f"| {row.work} | {amount(row.value)} | {baseline} | {gain} | {row.target} |"


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(AREAS):
        sys.exit(f"error: there is no area {unknown.pop()!r}; choose from {', '.join(AREAS)}.")
    if not DATA.is_dir():
        sys.exit(f"error: the benchmarks need Akita's weights and the reference data in {DATA}.")
    with TemporaryDirectory() as cache:
        os.environ["CONTACTBENCH_CACHE"] = cache
        for area in sys.argv[1:] or AREAS:
            print(
                f"\n### {area.capitalize()}\n\n| work | contactbench | baseline | gain | target |"
            )
            print("|---|---|---|---|---|", flush=True)
            for row in importlib.import_module(f"benchmarks.{area}").rows():
                print(line(row), flush=True)
