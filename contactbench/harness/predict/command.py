"""The predict stage: from a table of edits to a run folder's maps.h5."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from contactbench.errors import InputError
from contactbench.harness.predict.edit_maps import continuing, lay_out, make_maps
from contactbench.harness.predict.network_source import NetworkSource, mention_unused_gpu
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.running.console import say
from contactbench.harness.running.options import Location, Option, command
from contactbench.harness.running.setting_groups import (
    BlacklistOptions,
    PresetOptions,
    SampleOptions,
    ScreenOptions,
    Settings,
    without_flags,
)
from contactbench.harness.running.settings import as_generated, for_record, resolve
from contactbench.harness.running.shared_options import ScorerOptions
from contactbench.harness.score.batches import scoring_ahead
from contactbench.harness.score.command import check_scorers, choose_scorers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import write_table
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest
from contactbench.harness.storage.store import unfinished_store
from contactbench.models.planning import ADDED_COLUMNS
from contactbench.perturbations.edits import EDIT_COLUMNS, as_edits, check_edits, read_edits


@dataclass(frozen=True)
class PredictOptions(PresetOptions, Settings):
    """The options of `contactbench predict`."""

    edits: Annotated[
        Location | pd.DataFrame,
        Option(
            "A table with id, kind, chrom, window_start, position, deleted_length and inserted, "
            "or a run folder that holds one as perturbations.tsv."
        ),
    ]
    out: Annotated[
        Location | None,
        Option("The run folder to write; not needed if EDITS is one.", flag="--out"),
    ] = None


def _say_where(options: PredictOptions, maps: Path) -> None:
    say(f"The maps are in {maps}; `score` compares them.")


@without_flags(ScreenOptions, BlacklistOptions, ScorerOptions, SampleOptions)
@command(PredictOptions, then=_say_where)
def predict(options: PredictOptions) -> Path:
    """Predict the map pairs of a table of edits. The same command resumes it.

    Returns the path of OUT/maps.h5. With no genome among the options, the settings are those of
    OUT, or else of the run folder that holds the table.
    """
    edits, out = options.edits, options.out
    if isinstance(edits, pd.DataFrame):
        source, table, earlier = "the table of edits", as_edits(edits), []
    else:
        path = RunFolder(edits).perturbations if Path(edits).is_dir() else Path(edits)
        source, table, earlier = str(path), read_edits(path), [RunFolder(path.parent)]
    if out is None:
        if isinstance(edits, pd.DataFrame) or not Path(edits).is_dir():
            raise InputError(f"{source} is not a run folder; say where its maps go with --out.")
        out = edits
    folder = RunFolder(out)
    with folder.lock():
        settings = as_generated(resolve(options.given, folder, *earlier), folder)
        predict_screen(folder, table, source, settings, find_predictor(settings))
    return folder.maps


def predict_screen(
    folder: RunFolder, edits: pd.DataFrame, source: object, settings: Settings, predictor: Predictor
) -> None:
    """Check a table of edits, which errors call `source`, and predict it into the locked folder."""
    if edits.empty:
        raise InputError(f"{source} has no rows; give at least one edit.")
    if taken := [name for name in ADDED_COLUMNS if name in edits]:
        raise InputError(f"{source} has a column {taken[0]!r}, which results use; rename it.")
    genome, geometry = predictor.genome.open(), predictor.geometry
    edits = check_edits(edits, genome, geometry, source, whole=settings.frame != "shifted")
    predict_into(folder, edits, settings, predictor, {"command": "run"})


def predict_into(
    folder: RunFolder,
    edits: pd.DataFrame,
    settings: Settings,
    predictor: Predictor,
    identity: Mapping[str, Any],
) -> None:
    """Claim the locked folder for these checked edits, record the run, and make its maps."""
    check_scorers(settings.scorers, settings.score_settings, labels=[*edits, *ADDED_COLUMNS])
    frames = predictor.frames(settings.frame)
    made_by = {"source": identity["command"], "seed": settings.seed}
    layout, windows = lay_out(edits, predictor, frames, made_by)
    settled = {**identity, **predictor.identity, "frame": frames, "seed": settings.seed}
    is_new = "table_of_edits" not in folder.require_same(settled)
    model_state = predictor.require_same_model(folder)
    layout = continuing(folder.maps, layout, windows, predictor)
    if is_new and folder.perturbations.exists():
        _require_same_edits(folder.perturbations, edits)
    new_files = [folder.maps, unfinished_store(folder.maps)]
    if not folder.perturbations.exists():
        new_files.append(folder.perturbations)
    ownership.reserve(folder, new_files)
    folder.claim(
        settled | {"table_of_edits": layout.table_digest},
        settings=for_record(settings),
        provenance=layout.provenance,
        model_state=model_state,
    )
    if not folder.perturbations.exists():
        write_table(folder.perturbations, edits)
    if isinstance(predictor.source, NetworkSource) and not folder.maps.exists():
        mention_unused_gpu(predictor.source, predictor.workers)
    # While a GPU predicts, the cores are free to score. Plug-ins, which may crash, wait their turn.
    scorers = choose_scorers(read_manifest(folder), (), settings.score_settings).scorers.values()
    built_in = [scorer for scorer in scorers if not scorer.is_plug_in]
    with scoring_ahead(built_in, settings.pool) as score_ahead:
        watcher = score_ahead if predictor.workers.threads else None
        make_maps(folder.maps, layout, windows, predictor, watcher=watcher)


def _require_same_edits(path: Path, edits: pd.DataFrame) -> None:
    """Raise InputError if the table already at `path` holds other edits than these."""
    columns = [name for name in EDIT_COLUMNS if name != "chrom"]  # which may be respelled
    if read_edits(path)[columns].to_numpy().tolist() != edits[columns].to_numpy().tolist():
        raise InputError(f"{path} holds other edits, and will be kept; choose another folder.")
