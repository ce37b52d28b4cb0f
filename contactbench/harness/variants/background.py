"""Variants' backgrounds: random edits that are predicted once, cached, and ranked against."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from contactbench import models, perturbations
from contactbench.cache import cache_folder
from contactbench.digests import checksum, code_version, digest
from contactbench.harness.predict import edit_maps
from contactbench.harness.predict.edit_maps import continuing, lay_out, predict_edits
from contactbench.harness.predict.own_model import OwnModel
from contactbench.harness.predict.predictor import Predictor
from contactbench.harness.running.genomes import blacklist_file, find_eligibility
from contactbench.harness.running.setting_groups import Settings
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage import ownership
from contactbench.harness.storage.batches import fill_store
from contactbench.harness.storage.locks import exclusive
from contactbench.harness.storage.store import ROW_KEY, Pairs, open_pairs, unfinished_store
from contactbench.maps import Packed
from contactbench.perturbations.variants.backgrounds import background_classes, draw_background

_PROVENANCE = {"source": "background"}


class Background:
    """`count` random edits for each class of variant among `edits`."""

    def __init__(
        self, edits: pd.DataFrame, count: int, settings: Settings, predictor: Predictor
    ) -> None:
        self._predictor, self._frames = predictor, [predictor.reference_frame]
        blacklist = blacklist_file(settings)
        self.identity = {
            "background": count,
            "blacklist_sha256": blacklist and checksum(blacklist),
            "chroms": settings.chroms,
        }
        source, geometry = predictor.source, predictor.geometry
        own_model = source.exact_digest() if isinstance(source, OwnModel) else None
        code = code_version(models, perturbations, edit_maps)
        key = digest([predictor.identity, own_model, geometry, self.identity, settings.seed, code])
        self._cache = cache_folder() / "backgrounds" / key[:32]
        self._edits = draw_background(
            find_eligibility(settings, predictor.genome.open()),
            sorted(background_classes(edits).unique()),
            count,
            geometry.window_bp,
            settings.seed,
            geometry.crop_bp,
        )

    def uncached(self) -> pd.DataFrame:
        """The background edits whose maps are not in the cache yet."""
        known: set[str] = set()
        for path in self._stores():
            with open_pairs(path) as pairs:
                known.update(pairs.table["kind"])
        return self._edits[~self._edits["kind"].isin(known)]

    def save(self, path: Path) -> None:
        """Predict any maps that the cache lacks, then copy all of them to the store at `path`.

        With its own copy, a run outlives the cache.
        """
        layout, windows = lay_out(self._edits, self._predictor, self._frames, _PROVENANCE)
        layout = continuing(path, layout, windows, self._predictor)
        if path.exists():
            return
        ownership.reserve(path.parent, [path, unfinished_store(path)])
        self._cache.mkdir(parents=True, exist_ok=True)
        with exclusive(self._cache / ".lock"):
            if len(edits := self.uncached()):
                store = self._cache / f"{digest(edits['kind'].unique().tolist())[:16]}.h5"
                label = "Predicting the background"
                predict_edits(edits, store, self._predictor, self._frames, _PROVENANCE, label)
        copy = partial(_copy, self._stores(), layout.table, layout.map_ids)
        fill_store(path, layout, lambda _: [copy], Workers(1), "Copying the background")

    def _stores(self) -> list[Path]:
        return sorted(self._cache.glob("[!.]*.h5"))


def _copy(
    stores: Sequence[Path], table: pd.DataFrame, map_ids: np.ndarray
) -> Iterator[tuple[int, Packed]]:
    """Yield (map id, packed map) for the pairs of `table`, from the cached stores."""
    keys = pd.MultiIndex.from_frame(table[ROW_KEY])
    with ExitStack() as stack:
        sources: dict[int, tuple[Pairs, int]] = {}
        for pairs in (stack.enter_context(open_pairs(path)) for path in stores):
            rows = keys.get_indexer(pd.MultiIndex.from_frame(pairs.table[ROW_KEY]))
            ours, theirs = map_ids[rows[rows >= 0]].ravel(), pairs.map_ids[rows >= 0].ravel()
            sources |= {int(a): (pairs, b) for a, b in zip(ours, theirs, strict=True)}
        for map_id, (pairs, stored_id) in sources.items():
            yield map_id, pairs.packed(stored_id)
