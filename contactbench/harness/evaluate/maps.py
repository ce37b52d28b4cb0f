"""The tasks' maps. The model's are predicted once and kept; the rest are derived when scored."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from contactbench.harness.evaluate.folder import FORMAT_VERSION, EvaluationFolder
from contactbench.harness.predict.edit_maps import make_maps
from contactbench.harness.predict.predictor import Predictor
from contactbench.harness.running.genomes import find_design
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, write_json, write_table
from contactbench.harness.storage.store import StoreLayout
from contactbench.models.template import CLEAR_CONTRAST, Template, make_template
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.tasks import Sizes, draw_tasks, pairs_to_score


def predict_tasks(
    folder: EvaluationFolder, settings: Settings, predictor: Predictor, identity: dict[str, Any]
) -> None:
    """Make or finish the task maps of a predictor with one cell type."""
    geometry, sizes = predictor.geometry, Sizes.following(identity["per_kind"])
    design = find_design(settings, predictor.genome.open(), geometry.window_bp)
    edits, notes = draw_tasks(design, sizes, predictor.frames("both"), settings.seed)
    ((_, template),) = predictor.workers.map(_template, [predictor])
    if template.contrast < CLEAR_CONTRAST:
        notes.append(
            f"CTCF motifs give this model no clear domain (a contrast of {template.contrast:.2g}), "
            "so the distortions of size and substructure say little."
        )
    described = {
        "version": FORMAT_VERSION,
        "identity": identity,
        "cell_type": predictor.cell_types[0],
        "geometry": asdict(geometry),
        "template": {"copies": template.copies, "contrast": round(template.contrast, 3)},
        "notes": notes,
    }
    ownership.reserve(folder.run, [folder.design_file, folder.template, folder.edits, folder.pairs])
    write_json(folder.design_file, described)
    make_maps(folder.maps, *_lay_out(edits, predictor), predictor, "Predicting task maps")
    with atomic(folder.template) as scratch:
        np.savez(scratch, domain=template.domain, subdivided=template.subdivided)
    write_table(folder.edits, edits)
    write_table(folder.pairs, pairs_to_score(edits, sizes, geometry))


def _template(predictor: Predictor) -> Template:
    return make_template(predictor.source.load(), predictor.cell_types[0])


def _lay_out(edits: pd.DataFrame, predictor: Predictor) -> tuple[StoreLayout, list[Window]]:
    """Unlike a screen's, each row has its own frame. A case's rows all share one reference."""
    pairs = [
        (
            reference := Window(row.chrom, row.window_start),
            reference._replace(
                edit=Edit(row.position, row.deleted_length, row.inserted), frame=row.frame
            ),
        )
        for row in edits.itertuples()
    ]
    windows = sorted(
        {window for pair in pairs for window in pair},
        key=lambda w: (w.chrom, w.start, w.edit or (), w.frame),
    )
    numbers = {window: number for number, window in enumerate(windows)}
    map_ids = np.array([[numbers[window] for window in pair] for pair in pairs], np.int64)
    geometry = predictor.geometry
    table = edits.assign(
        cell_type=predictor.cell_types[0],
        map_start=edits["window_start"] + geometry.crop_bp,
        bin_bp=geometry.bin_bp,
        n_bins=geometry.n_bins,
        reason="",
    )
    made_by = {"source": "evaluate", **predictor.identity, "genome": predictor.genome.name}
    return StoreLayout(table, map_ids.reshape(-1, 2), geometry.first_diagonal, made_by), windows
