"""The suite's pairs for use elsewhere: to fit on in Python, or to score in another language."""

from collections.abc import Collection, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.evaluate.results import NEW, Entry
from contactbench.harness.evaluate.sources import pair_maker
from contactbench.harness.evaluate.suite_folder import SuiteFolder, current_suite
from contactbench.harness.running.console import progress, say
from contactbench.harness.storage.files import atomic, require_space
from contactbench.harness.storage.folder import RunFolder
from contactbench.hdf5 import open_hdf5
from contactbench.maps import MAX_PAIRS, Map, pack, packed_size
from contactbench.scoring.tables import external_columns
from contactbench.suite.making import has_reads, make_pairs
from contactbench.suite.pair import Pair
from contactbench.suite.splits import DEVELOPMENT
from contactbench.suite.table import NO_PLACE, identify, rows_of
from contactbench.suite.verdict import BLIND, TOLD
from contactbench.text.tables import read_table

_FORMAT, _FORMAT_VERSION = "contactbench-task-pairs", 1
_SIDES = ("reference", "perturbed")
_PLACE_COLUMNS = ["id", "chrom", "map_start", "bin_bp", "n_bins"]


class TaskPair(NamedTuple):
    """A development pair with its answer, and its maps and facts as a scorer would get them."""

    id: str
    family: str
    task: str
    answer: float
    """1 for a change and 0 for a control; in `dose`, the dose."""
    group: str
    """Only pairs of one family, task, depth and group are compared."""
    depth: int
    block: str
    """Pairs of different blocks share no window, so cross-validate by block."""
    reference: Map
    perturbed: Map
    bin_bp: int
    chrom: str
    map_start: int
    edit_bins: tuple[int, int] | None
    counts: tuple[Map, Map] | None
    balanced: tuple[Map, Map] | None


def task_pairs(
    folder: str | PathLike[str], families: Sequence[str] | str = ()
) -> Iterator[TaskPair]:
    """The development pairs of an evaluated folder, with their answers, to fit a method on.

    It never gives a test pair. `families` keeps only those families of tasks.
    """
    if (suite := current_suite(RunFolder(folder))) is None:
        raise InputError(f"{folder} has no suite; run `contactbench evaluate` on it first.")
    materials, pairs = pair_maker(suite).materials(), suite.read_pairs()
    known = list(pairs["family"].unique())
    wanted = [families] if isinstance(families, str) else list(families) or known
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"this suite has no family {unknown[0]!r}; try {', '.join(known)}.")
    pairs = pairs[(pairs["split"] == DEVELOPMENT) & pairs["family"].isin(wanted)]
    return map(_with_answer, rows_of(pairs), make_pairs(pairs, materials))


def _with_answer(row: Any, pair: Pair) -> TaskPair:
    maps, facts = (pair.reference, pair.perturbed), pair.facts
    labels = row.id, row.family, row.task, row.answer, row.group, row.depth, row.block
    place = pair.bin_bp, pair.chrom, pair.map_start, pair.edit_bins
    contacts = facts.find("counts", maps), facts.find("balanced", maps)
    return TaskPair._make([*labels, *maps, *place, *contacts])


def require_exportable(path: Path) -> None:
    """Stop unless the path is free, or holds an earlier export."""
    if not path.exists():
        return
    if path.is_file() and h5py.is_hdf5(path):
        with open_hdf5(path) as file:
            if file.attrs.get("format") == _FORMAT:
                return
    raise InputError(f"{path} exists, and will not be overwritten; choose another name.")


def export_pairs(folder: SuiteFolder, path: Path, told: bool) -> None:
    """Write both splits' pairs in the order of their ids, which says nothing of their answers."""
    pairs, materials = folder.read_pairs(), pair_maker(folder).materials()
    index = pairs.assign(has_reads=list(map(has_reads, rows_of(pairs)))).sort_values("id")
    pixels = packed_size(index["n_bins"])
    lengths = {
        "map_offset": pixels,
        "count_offset": pixels * index["has_reads"],
        "weight_offset": index["n_bins"] * index["has_reads"],
    }
    offsets = pd.DataFrame({name: each.cumsum() - each for name, each in lengths.items()})
    n_pixels, n_counts, n_weights = (int(each.sum()) for each in lengths.values())
    size_bytes = 8 * (n_pixels + n_counts + 2 * n_weights) + 200 * len(pairs)
    path.parent.mkdir(parents=True, exist_ok=True)
    require_space(path.parent, size_bytes, f"{len(pairs):,} pairs")
    say(f"Writing {len(pairs):,} pairs to {path}, which will take {size_bytes / 1e9:.2f} GB.")

    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update(format=_FORMAT, version=_FORMAT_VERSION, suite=str(identify(pairs)))
        listed = [*_PLACE_COLUMNS, "has_reads", *(["edit_start", "edit_stop"] if told else [])]
        for name, column in pd.concat([index[listed], offsets], axis=1).items():
            is_text = name in ("id", "chrom")
            values = column.to_numpy(object if is_text else np.int64)
            file.create_dataset(name, data=values, dtype=h5py.string_dtype() if is_text else None)
        maps = [file.create_dataset(side, (n_pixels,), "<f4") for side in _SIDES]
        counts = [file.create_dataset(f"{side}_counts", (n_counts,), "<i4") for side in _SIDES]
        weights = [file.create_dataset(f"{side}_weights", (n_weights,), "<f8") for side in _SIDES]
        starts = offsets.loc[pairs.index].to_numpy().tolist()
        with progress("Writing pairs", len(pairs)) as advance:
            for pair, (at_map, at_count, at_weight) in zip(
                make_pairs(pairs, materials), starts, strict=True
            ):
                _put(maps, at_map, [pack(pair.reference), pack(pair.perturbed)])
                if pair.counts and pair.weights:
                    _put(counts, at_count, [pack(each) for each in pair.counts])
                    _put(weights, at_weight, pair.weights)
                advance(1)


def _put(datasets: Sequence[Any], start: int, both: Sequence[Any]) -> None:
    for dataset, values in zip(datasets, both, strict=True):
        dataset[start : start + len(values)] = values.astype(dataset.dtype)


def table_entries(
    paths: Sequence[Path], pairs: pd.DataFrame, told: bool, taken: Collection[str]
) -> dict[str, Entry]:
    """An entry for each column of scores in these tables. `taken` has the scorers' names."""
    extra = ["has_reads", "edit_start", "edit_stop", "map_offset", "count_offset", "weight_offset"]
    labels = pairs[_PLACE_COLUMNS].assign(reason="", **dict.fromkeys(extra, NO_PLACE))
    entries: dict[str, Entry] = {}
    for path in paths:
        ids = read_table(path, ["id"], MAX_PAIRS)["id"]
        if len(strangers := ids[~ids.isin(pairs["id"]) & (ids != "")]):
            raise InputError(
                f"{path} line {strangers.index[0]}: {strangers.iloc[0]!r} is not a pair of this "
                f"suite ({identify(pairs)}); score the pairs that --export-pairs writes, and give "
                "the same --seed, --per-kind and --samples as then."
            )
        if n_absent := len(pairs) - ids.nunique():
            say(f"warning: {path.name} lacks {n_absent:,} pairs, which earn it nothing.")
        for name, column in external_columns(path, labels, ["id"], say).items():
            if name in taken or name in entries:
                raise InputError(f"the column {name!r} of {path} is another entry's; rename it.")
            column.about |= {"standing": NEW, "track": TOLD if told else BLIND}
            entries[name] = Entry(column)
    return entries
