"""Which files of a folder contactbench wrote. No other file is ever replaced or deleted.

The record is a hidden file with a line for each change: `+` or `-`, then a path as JSON. Lines are
only appended, so commands that share a folder need no lock.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from contactbench.errors import InputError

RECORD_NAME = ".contactbench-files"

Location = str | os.PathLike[str]


def owned(folder: Location) -> list[Path]:
    """The files of a folder that are contactbench's own, whether or not they are written yet."""
    root = Path(folder).absolute()
    return [root / name for name in sorted(_own_names(root)) if _stays_inside(root, root / name)]


def require_free(
    folder: Location, paths: Iterable[Location], inputs: Iterable[Location | None] = ()
) -> None:
    """Stop if writing these files of a folder would replace an input, or a file from elsewhere."""
    root = Path(folder).absolute()
    files = [Path(path).absolute() for path in paths]
    refuse_inputs(files, inputs)
    ours = _own_names(root)
    foreign = [name for name in _names(root, files) if name not in ours]
    if foreign := [name for name in foreign if os.path.lexists(root / name)]:
        more = f" and {len(foreign) - 5} more" if len(foreign) > 5 else ""
        raise InputError(
            f"{root} already holds {', '.join(foreign[:5])}{more} from elsewhere, which will not "
            "be overwritten; move that away, or choose another folder."
        )
    for file in {file.parent: file for file in files}.values():
        if not _stays_inside(root, file):
            raise InputError(
                f"{file.parent} is a link to {file.parent.resolve()}, and nothing is written "
                f"outside {root}; remove the link, or choose another folder."
            )


def reserve(
    folder: Location, paths: Iterable[Location], inputs: Iterable[Location | None] = ()
) -> None:
    """Check these files of a folder as `require_free` does, and record them as ours."""
    root = Path(folder).absolute()
    files = [Path(path).absolute() for path in paths]
    require_free(root, files, inputs)
    ours = _own_names(root)
    _record(root, "+", [name for name in _names(root, files) if name not in ours])


def discard(folder: Location, paths: Iterable[Location]) -> None:
    """Delete those of these files that are ours, and forget them."""
    root = Path(folder).absolute()
    files = sorted({Path(path).absolute() for path in paths} & set(owned(root)))
    if files:
        _record(root, "+", [])  # what is deleted may be the evidence for an unrecorded folder
    for file in files:
        if not file.is_dir():
            file.unlink(missing_ok=True)
    if files:
        _record(root, "-", _names(root, files))


def refuse_inputs(paths: Iterable[Location], inputs: Iterable[Location | None]) -> None:
    """Stop if a file to be written is one of the inputs, under any name."""
    sources = [Path(each) for each in inputs if each and Path(each).is_file()]
    for path in map(Path, paths):
        if sources and path.exists() and any(map(path.samefile, sources)):
            raise InputError(
                f"{path} is an input, and a result would replace it; give the input another "
                "name, or write the results elsewhere."
            )


def _names(root: Path, files: Iterable[Path]) -> list[str]:
    return list(dict.fromkeys(file.relative_to(root).as_posix() for file in files))


def _stays_inside(root: Path, file: Path) -> bool:
    return file.name != ".." and file.parent.resolve().is_relative_to(root.resolve())


def _own_names(root: Path) -> set[str]:
    record = root / RECORD_NAME
    if not record.is_file() or not record.stat().st_size:
        return set(_names(root, (file for file in _unrecorded_results(root) if file.is_file())))
    names: set[str] = set()
    for line in record.read_bytes().splitlines():
        with suppress(ValueError):  # a full disk may have cut it short
            change = names.add if line.startswith(b"+") else names.discard
            change(str(json.loads(line[1:])))
    return names


def _record(root: Path, sign: str, names: list[str]) -> None:
    record = root / RECORD_NAME
    if record.is_symlink():
        raise InputError(f"{record} is a link, and nothing is written outside {root}; remove it.")
    if not record.is_file() or not record.stat().st_size:
        names = [*sorted(_own_names(root)), *names]
    if names:
        root.mkdir(parents=True, exist_ok=True)
        with record.open("ab") as file:
            file.write("".join(f"\n{sign}{json.dumps(name)}" for name in names).encode())


def _unrecorded_results(root: Path) -> Iterator[Path]:
    """What contactbench wrote in a folder that has no record, going by run.json and scores.json.

    Release 0.1.0 kept no record, and copying a folder can leave hidden files behind.
    """
    run, scores = (_json_object(root / name) for name in ("run.json", "scores.json"))
    identity = run["identity"] if isinstance(run.get("identity"), dict) else {}
    command, patterns = identity.get("command"), []
    if {"format_version", "contactbench"} <= run.keys():
        patterns += ["run.json", "figures/pair.*"]
        if "table_of_edits" in identity or "settings" in run:
            patterns += ["perturbations.tsv", "unusable_*.tsv"]
        if "provenance" in run:
            patterns += ["maps.h5", "maps.h5.partial", "background.h5", "background.h5.partial"]
        if command == "chess experiment":
            patterns += ["trials.tsv", "summary.tsv", "claims.tsv", "conditions/*.tsv"]
            patterns += ["figures/figure_2_*"]
        if isinstance(drawn := run.get("analysis_files"), list):
            patterns += ["report.html", ".previews/*"]
            figures_and_tables = [*root.glob("figures/*"), *root.glob("tables/*")]
            yield from (file for file in figures_and_tables if _names(root, [file])[0] in drawn)
    if {"version", "built_ins", "columns"} <= scores.keys():
        patterns += ["scores.json", "scores.tsv", "missing.tsv", "showcase.h5"]
        if command == "compare":
            patterns += ["percentiles.tsv", "replicates/scores.tsv", "replicates/null.tsv"]
            patterns += ["replicates/*/maps.*", "tracks/boundaries.bed", "tracks/loops.bedpe"]
            sides = ("reference", "perturbed", "difference")
            patterns += ["tracks/score_*.bedGraph", *(f"tracks/*_{s}.bedGraph" for s in sides)]
        if command == "mutagenesis":
            stems = tuple(f"{name.partition('[')[0]}" for name in scores["columns"])
            yield from (f for f in root.glob("tracks/*.bedGraph") if f.name.startswith(stems))
    if "geometry" in _json_object(root / "evaluation/design.json"):
        stems = ("design.json", "edits.tsv", "pairs.tsv", "template.npz", "maps.h5*", "missing.tsv")
        patterns += [f"evaluation/{name}" for name in (*stems, "scores.tsv", "scores.json")]
    for pattern in patterns:
        yield from root.glob(pattern)


def _json_object(path: Path) -> dict[str, Any]:
    """A file's JSON object, or an empty one if it holds anything else."""
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
