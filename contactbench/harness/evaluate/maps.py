"""Drawing a suite, and predicting the maps that its pairs are made from."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contactbench.digests import checksum, digest
from contactbench.harness.evaluate.samples import ListedSample, open_libraries
from contactbench.harness.evaluate.sources import NO_EDIT, WINDOW_COLUMNS
from contactbench.harness.evaluate.suite_folder import FORMAT_VERSION, Request, SuiteFolder
from contactbench.harness.predict.edit_maps import make_maps
from contactbench.harness.predict.predictor import Predictor
from contactbench.harness.running.console import say
from contactbench.harness.running.genomes import blacklist_file, find_design
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, write_json, write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.store import StoreLayout
from contactbench.models.template import CLEAR_CONTRAST, Template, make_template
from contactbench.perturbations.edits import Window
from contactbench.suite.drawing import draw_suite
from contactbench.suite.making import windows_to_predict
from contactbench.suite.table import VERSION, identify

STANDARD_PER_KIND, MOST_PER_KIND = 100, 1000
"""The --per-kind of a suite of the standard size, and of the largest."""

# What a run and its suites must have in common. Both engines give the same maps.
_MODEL_AND_GENOME = ("model", "weights_sha256", "model_answer", "genome_sha256")


def make_suite(
    folder: SuiteFolder,
    request: Request,
    samples: Sequence[ListedSample],
    settings: Settings,
    predictor: Predictor,
) -> None:
    """Draw the suite unless it is drawn, and make or finish its maps. The run is locked."""
    run = folder.run
    inputs = _inputs(settings, predictor)
    run.require_same(inputs)
    model_state = predictor.require_same_model(run)
    ownership.require_free(run, folder.files)
    cell_type = folder.design()["cell_type"] if folder.is_drawn else predictor.cell_types[0]
    predictor = replace(predictor, cell_types=(cell_type,))
    if not folder.is_drawn:
        _draw(folder, request, samples, settings, predictor, digest([inputs, cell_type, request]))
    ownership.reserve(run, folder.files)
    # A folder has one model, even if `predict` has not been run on it yet.
    run.claim(inputs, model_state=model_state)
    _remember_model(run, settings)
    windows = windows_to_predict(folder.read_pairs())
    make_maps(folder.maps, _layout(windows, predictor), windows, predictor, "Predicting the suite")
    if not folder.template.exists():
        _predict_template(folder, predictor)


def _inputs(settings: Settings, predictor: Predictor) -> dict[str, object]:
    """What a run and its suites must share: the model, the genome, the blacklist and the sites."""
    blacklist = blacklist_file(settings)
    return {name: predictor.identity[name] for name in _MODEL_AND_GENOME} | {
        "blacklist_sha256": blacklist and checksum(blacklist),
        "sites_sha256": settings.sites and checksum(Path(settings.sites)),
    }


def _remember_model(run: RunFolder, settings: Settings) -> None:
    """Put the model and its weights in run.json, unless it has the provenance of maps already."""
    model = settings.model if isinstance(settings.model, str) else None
    if "provenance" not in (record := run.record()):
        run.update(settings=record["settings"] | {"model": model, "weights": settings.weights})


def _draw(
    folder: SuiteFolder,
    request: Request,
    samples: Sequence[ListedSample],
    settings: Settings,
    predictor: Predictor,
    made_from: str,
) -> None:
    """Draw the suite, and write its design.json and its table of pairs."""
    geometry = predictor.geometry
    pairs, notes = draw_suite(
        find_design(settings, predictor.genome.open(), geometry.window_bp),
        geometry,
        predictor.reference_frame,
        open_libraries(samples),
        seed=request.seed,
        size=request.per_kind / STANDARD_PER_KIND,
        made_from=made_from,
    )
    say(f"Drew {len(pairs):,} pairs for the suite: {identify(pairs)}.")
    for note in notes:
        say(note)
    design = {
        "version": FORMAT_VERSION,
        "suite_version": VERSION,
        "suite": str(identify(pairs)),
        "n_pairs": len(pairs),
        "seed": request.seed,
        "per_kind": request.per_kind,
        "cell_type": predictor.cell_types[0],
        "geometry": asdict(geometry),
        "notes": notes,
        "sample_sources": settings.samples,
        "samples": [sample._asdict() for sample in samples],
    }
    ownership.reserve(folder.run, folder.files)
    write_json(folder.design_file, design)
    write_table(folder.pairs, pairs)


def _predict_template(folder: SuiteFolder, predictor: Predictor) -> None:
    """Predict and store the map that the distortions start from; note it if its domain is weak."""
    ((_, template),) = predictor.workers.map(_template, [predictor])
    note = (
        f"CTCF motifs give this model no clear domain (a contrast of {template.contrast:.2g}), "
        "so the distortions of size and substructure say little."
    )
    design = folder.design()
    if template.contrast < CLEAR_CONTRAST and note not in design["notes"]:
        write_json(folder.design_file, design | {"notes": [*design["notes"], note]})
    with atomic(folder.template) as scratch:
        np.savez(scratch, domain=template.domain, subdivided=template.subdivided)


def _template(predictor: Predictor) -> Template:
    return make_template(predictor.source.load(), predictor.cell_types[0])


def _layout(windows: Sequence[Window], predictor: Predictor) -> StoreLayout:
    """Lay out the suite's maps.h5, in which row k pairs map k with the same window unedited."""
    numbers = {window: number for number, window in enumerate(windows)}
    map_ids = [
        (numbers.get(Window(window.chrom, window.start), number), number)
        for window, number in numbers.items()
    ]
    rows = [(each.chrom, each.start, each.frame, *(each.edit or NO_EDIT)) for each in windows]
    geometry = predictor.geometry
    table = pd.DataFrame(rows, columns=WINDOW_COLUMNS).assign(
        id=[f"map_{number}" for number in range(len(windows))],
        cell_type=predictor.cell_types[0],
        map_start=lambda maps: maps["window_start"] + geometry.crop_bp,
        bin_bp=geometry.bin_bp,
        n_bins=geometry.n_bins,
        reason="",
    )
    made_by = {"source": "evaluate", **predictor.identity, "genome": predictor.genome.name}
    return StoreLayout(table, np.array(map_ids, np.int64), geometry.first_diagonal, made_by)
