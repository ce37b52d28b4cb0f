"""showcase.h5: the maps, tracks and calls of the few pairs that figures show (docs/analyses.md).

With it, `analyze` works after the large maps.h5 is deleted.
"""

import json
import math
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from contactbench import maps, scoring
from contactbench.analysis import views
from contactbench.analysis.columns import MOST_METHODS
from contactbench.analysis.scores import PairKey
from contactbench.analysis.selection import DetailLevel, Selection, select
from contactbench.analysis.views import Detail, View
from contactbench.digests import code_version
from contactbench.errors import InputError
from contactbench.harness.analyze.input import run_scores
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic_hdf5, require_readable_version
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import ROW_KEY, open_pairs
from contactbench.hdf5 import open_hdf5
from contactbench.maps import MAX_BINS, Map, mask_jointly, pack, packed_size, unpack

if TYPE_CHECKING:
    from contactbench.scoring.facts import PairFacts

FORMAT = "contactbench-showcase"
FORMAT_VERSION = 1

_MOST_VALUES = packed_size(MAX_BINS)

Kept = dict[PairKey, tuple[DetailLevel, View]]


def write_showcase(folder: RunFolder) -> None:
    """Keep the pairs that the run's scores single out. Those already kept are not made again."""
    ownership.reserve(folder, [folder.showcase])
    wanted = _wanted(select(run_scores(folder).first_methods(MOST_METHODS)))
    kept = _gather(folder, wanted)
    with atomic_hdf5(folder.showcase) as file:
        file.attrs.update(format=FORMAT, version=FORMAT_VERSION, made_from=_made_from(folder))
        file.attrs["code_version"] = _code_version()
        methods = {d.method: (d.label, d.shows) for _, view in kept.values() for d in view.details}
        file.attrs["methods"] = json.dumps(methods)
        for number, (key, (level, view)) in enumerate(kept.items()):
            group = file.create_group(str(number))
            group.attrs.update(dict(zip(ROW_KEY, key, strict=True)), depth=int(level))
            _write_view(group, view)


def views_for(folder: RunFolder, selections: Iterable[Selection]) -> dict[PairKey, View]:
    """The selected pairs, from the showcase or else from maps.h5, as far as either has them."""
    return {key: view for key, (_, view) in _gather(folder, _wanted(selections)).items()}


def full_views(folder: RunFolder, keys: Iterable[PairKey], settings: Any) -> dict[PairKey, View]:
    """Any pairs at full precision or, without maps.h5, as the showcase has them."""
    wanted = dict.fromkeys(keys, DetailLevel.TRACKS)
    kept = _compute(folder, wanted, settings) if folder.maps.exists() else _read(folder, wanted)
    return {key: view for key, (_, view) in kept.items()}


def _wanted(selections: Iterable[Selection]) -> dict[PairKey, DetailLevel]:
    return {key: level for each in selections for key, level in each.wanted().items()}


def _made_from(folder: RunFolder) -> str:
    """What a showcase must agree with scores.json about: the maps and the score settings."""
    manifest = read_manifest(folder)
    return json.dumps({name: manifest.get(name) for name in ("maps", "score_settings")})


def _code_version() -> str:
    """A digest of the code that makes the kept maps, tracks and calls."""
    return code_version(scoring, views, maps, sys.modules[__name__])


def _gather(folder: RunFolder, wanted: Mapping[PairKey, DetailLevel]) -> Kept:
    """The wanted pairs from the showcase, with any that it lacks made from maps.h5."""
    try:
        kept = _read(folder, wanted)
    except InputError:
        if not folder.maps.exists():
            raise
        kept = {}
    lacking = {key: d for key, d in wanted.items() if key not in kept or kept[key][0] < d}
    if lacking and folder.maps.exists():
        kept |= _compute(folder, lacking, read_manifest(folder)["score_settings"])
    return kept


def _compute(folder: RunFolder, wanted: Mapping[PairKey, DetailLevel], settings: Any) -> Kept:
    """Make the wanted pairs' views from maps.h5."""
    # Imported here, since drawing from a finished showcase should not wait for the scorers.
    from contactbench.harness.score.sources import stored

    kept: Kept = {}
    with open_pairs(folder.maps) as pairs:
        source = stored(pairs)
        rows = {key: row for row, key in enumerate(pairs.table[ROW_KEY].itertuples(index=False))}
        for key, level in wanted.items():
            if key not in rows:
                raise InputError(
                    f"{folder.scores} has a pair {key[0]!r} that {folder.maps.name} lacks; run "
                    "`contactbench score` again."
                )
            reference, perturbed = mask_jointly(*pairs[rows[key]])
            view = View(reference, perturbed - reference)
            if level == DetailLevel.THUMBNAIL:
                kept[key] = level, view.thumbnail()
            else:
                with closing(source.read(np.array([rows[key]]))()) as reading:
                    details = pair_details(next(reading), level, settings)
                kept[key] = level, replace(view.coarsened(views.DETAILED_BINS), details=details)
    return kept


def pair_details(
    pair: tuple[Map, Map, "PairFacts"], level: DetailLevel, settings: Any
) -> tuple[Detail, ...]:
    """The built-in scorers' tracks and calls, with the run's score settings."""
    from contactbench.scoring.contract import Undefined
    from contactbench.scoring.details import detail_values, drawn_scorers, sweeps
    from contactbench.scoring.outcomes import attempt
    from contactbench.scoring.traits import traits_of

    scorers = drawn_scorers(settings)
    runs = [(scorer, dict[str, Any]()) for scorer in scorers]
    if level == DetailLevel.SWEEPS:
        runs += sweeps(scorers)
    details = []
    for usual, varied in runs:
        scorer, shows = usual.with_parameters(**varied), traits_of(usual).shows
        with suppress(Undefined):
            values = detail_values(scorer, *pair)
            score = attempt(scorer, *pair).value if varied else math.nan
            details.append(Detail(usual.name, usual.label, shows, varied, score, values))
    return tuple(details)


def _read_methods(file: h5py.File) -> dict[str, Any]:
    """Each method's label and what it shows. Release 0.1.0 did not store them."""
    if "methods" in file.attrs:
        return dict(json.loads(file.attrs["methods"]))
    from contactbench.scoring.details import drawn_scorers
    from contactbench.scoring.traits import traits_of

    return {each.name: (each.label, traits_of(each).shows) for each in drawn_scorers(None)}


def _write_view(group: h5py.Group, view: View) -> None:
    group.attrs["n_bins"] = len(view.reference)
    for name, contacts in (("reference", view.reference), ("difference", view.difference)):
        packed = pack(contacts)
        # A power of two, so that a pair read and written again loses nothing more.
        scale = 2.0 ** np.frexp(np.nanmax(np.abs(packed), initial=0))[1]
        stored = group.create_dataset(name, data=(packed / scale).astype("<f2"), fletcher32=True)
        stored.attrs["scale"] = float(scale)
    group.attrs["details"] = json.dumps([[d.method, d.varied, d.score] for d in view.details])
    for number, detail in enumerate(view.details):
        group[str(number)] = detail.values


def _member(group: h5py.Group, name: str) -> Any:
    """A group's member, if it is in this very file: no other file's content may reach a report."""
    if not isinstance(group.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"{name} is missing, or is a link")
    member = group[name]
    if isinstance(member, h5py.Dataset):
        is_elsewhere = member.external or member.is_virtual
        if is_elsewhere or member.dtype.kind not in "fi" or member.size > _MOST_VALUES:
            raise ValueError(f"{name} is not a small array of numbers in this file")
    return member


def _read_view(group: h5py.Group, methods: Mapping[str, Any]) -> View:
    """One stored pair. It raises ValueError or LookupError if the pair is malformed."""
    n_bins = int(group.attrs["n_bins"])
    if not 0 < n_bins <= views.DETAILED_BINS:
        raise ValueError(f"a map has {n_bins} bins")
    reference, difference = (
        unpack(stored[:].astype("f4") * float(stored.attrs["scale"]), n_bins)
        for stored in (_member(group, "reference"), _member(group, "difference"))
    )
    details = []
    for number, (method, varied, score) in enumerate(json.loads(group.attrs["details"])):
        label, shows = methods[method]
        values = _member(group, str(number))[:]
        details.append(Detail(method, label, shows, varied, float(score), values))
    if not all(detail.is_well_formed for detail in details):
        raise ValueError("a track or a list of calls is malformed")
    return View(reference, difference, tuple(details))


def _read(folder: RunFolder, wanted: Mapping[PairKey, DetailLevel]) -> Kept:
    """Whichever of these pairs the showcase has, if it belongs to the run's present scores."""
    if not folder.showcase.exists():
        return {}
    try:
        with open_hdf5(folder.showcase) as file:
            require_readable_version(folder.showcase, file.attrs["version"], FORMAT_VERSION)
            if file.attrs["made_from"] != _made_from(folder):
                return {}
            if folder.maps.exists() and file.attrs.get("code_version") != _code_version():
                return {}
            methods = _read_methods(file)
            return {
                key: (DetailLevel(group.attrs["depth"]), _read_view(group, methods))
                for group in map(partial(_member, file), file)
                if (key := tuple(group.attrs[name] for name in ROW_KEY)) in wanted
            }
    except InputError:
        raise
    except (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{folder.showcase} is damaged; restore it, or delete it to draw the figures that need "
            "no maps."
        ) from error
