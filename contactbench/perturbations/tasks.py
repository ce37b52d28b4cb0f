"""Tasks with known answers: which edits are predicted, and which pairs of maps are then scored.

A case is one window with a strong site's insertion or deletion. Its control, doses and noise floor
share that window, so nothing about the reference map tells them apart. Sites are picked by their
motif score, never by their predicted effect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from contactbench.maps import Geometry
from contactbench.perturbations.distortions import distortion_steps
from contactbench.perturbations.edits import Edit
from contactbench.perturbations.genome import decode, encode
from contactbench.perturbations.screen import Design
from contactbench.perturbations.sites import CONSENSUS, MOTIF_BP, SITE_THRESHOLD, find_matches
from contactbench.seeds import seeded

STRONG_SCORE = 0.9
DOSES = (0, 1, 2, 4, 8)
READS = (1_000_000, 100_000)
NOISE_SDS = (0.05, 0.2)
COARSER_BY = (4, 16)
SMALLEST_WINDOW_BP = 512

PAIR_COLUMNS = ["id", "task", "case", "kind", "role", "frame", "change", "level"]

_MOST_MOVE_BP = 8
_SPACER_BP = 30
_NEARBY_BP = (200, 1000)  # clear of the site's flanks, which also bind
_TRIES = 200


@dataclass(frozen=True)
class Sizes:
    """How many cases there are, and how many of them are also given doses, or degraded."""

    cases: int
    dosed: int
    degraded: int

    @classmethod
    def following(cls, per_kind: int) -> "Sizes":
        cases = min(max(per_kind, 20), 300)
        # Degraded maps are made again for each new scorer, so only large runs get many of them.
        degraded = min(cases // 2, max(per_kind // 25, 50))
        return cls(cases, max(cases // 4, min(cases // 3, 15)), degraded)


def _n_sites(text: str, threshold: float = SITE_THRESHOLD) -> int:
    return len(find_matches(encode(text), threshold).start)


class _Drawing:
    """Draws controls. None may make a site, whether alone or with the bases beside it."""

    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.design, self.rng = design, rng
        self.genome = design.eligibility.genome
        self._sites = dict(iter(design.sites.groupby("chrom")))

    def in_context(self, chrom: str, edit: Edit) -> str:
        before = self.genome.text(chrom, edit.position - MOTIF_BP + 1, edit.position)
        return before + edit.inserted + self.genome.text(chrom, edit.end, edit.end + MOTIF_BP - 1)

    def as_it_is(self, chrom: str, edit: Edit) -> str:
        return self.genome.text(chrom, edit.position - MOTIF_BP + 1, edit.end + MOTIF_BP - 1)

    def shuffled(self, chrom: str, edit: Edit) -> Edit | None:
        for _ in range(_TRIES):
            control = edit._replace(inserted=decode(self.rng.permutation(encode(edit.inserted))))
            if not _n_sites(self.in_context(chrom, control)):
                return control
        return None

    def nearby(self, chrom: str, edit: Edit) -> Edit | None:
        """The deletion of as many bases, where there is no site."""
        furthest_bp = min(_NEARBY_BP[1], self.design.window_bp // 8)
        nearest_bp = furthest_bp * _NEARBY_BP[0] // _NEARBY_BP[1]
        sites = self._sites[chrom]
        starts, ends = sites["start"].to_numpy(), sites["end"].to_numpy()
        for _ in range(_TRIES):
            distance_bp = edit.deleted_length + self.rng.integers(nearest_bp, furthest_bp + 1)
            position = int(edit.position + self.rng.choice([-1, 1]) * distance_bp)
            control = edit._replace(position=position)
            before_and_after = self.as_it_is(chrom, control), self.in_context(chrom, control)
            listed = ((starts < control.end) & (ends > position)).any()
            if not listed and not any(map(_n_sites, before_and_after)):
                return control
        return None

    def doses(self, chrom: str, edit: Edit) -> list[Edit]:
        """Every dose rewrites the same slots, and fills those without a copy with the site's bases
        shuffled, so that the number of bases changed does not give the dose away."""
        site, slots = edit.inserted, max(DOSES)
        step_bp = min(len(site) + _SPACER_BP, self.design.window_bp // (2 * slots))
        starts = [edit.position + step_bp * (slot - slots // 2) for slot in range(slots)]
        blanks = [self.shuffled(chrom, Edit(start, len(site), site)) for start in starts]
        fillers = [blank.inserted for blank in blanks if blank]
        span = Edit(starts[0], slots * step_bp, "")
        taken = _n_sites(self.as_it_is(chrom, span), STRONG_SCORE)
        if taken or step_bp < len(site) or len(fillers) < slots:
            return []
        spacers = [self.genome.text(chrom, start + len(site), start + step_bp) for start in starts]
        texts = (
            "".join(map(str.__add__, [site] * dose + fillers[dose:], spacers)) for dose in DOSES
        )
        return [span._replace(inserted=text) for text in texts]


def _strong_edits(
    design: Design, count: int, rng: np.random.Generator, notes: list[str]
) -> pd.DataFrame:
    """Insertions and deletions in turn, so that the first cases are a fair sample of them all."""
    sites = design.distinct_sites()
    fits = sites["end"] - sites["start"] <= design.window_bp // 8
    strong = sites[(sites["motif_score"] >= STRONG_SCORE) & fits]
    deletions = design.site_deletions(strong)
    deletions = deletions.iloc[rng.permutation(len(deletions))[: count // 2]]
    if len(deletions) < count // 2:
        notes.append(
            f"{count // 2} deletions were wanted, but {len(deletions)} strong sites (motif score "
            f"{STRONG_SCORE} or more) have an eligible window; insertions take the others' place."
        )

    ranges = design.eligibility.require_windows(1, design.window_bp)
    n_insertions = min(count - len(deletions), int((ranges["last"] - ranges["first"]).sum()))
    insertions = design.windows(n_insertions, 0, rng)
    if strong.empty:
        notes.append("With no strong site to copy, the motif's consensus is inserted.")
        insertions = insertions.assign(inserted=decode(CONSENSUS), motif_score=1.0)
    else:
        if len(strong) < n_insertions:
            notes.append(f"The {n_insertions} insertions share {len(strong)} strong sites.")
        picked = strong.iloc[np.resize(rng.permutation(len(strong)), n_insertions)]
        insertions["inserted"] = design.texts(picked)
        insertions["motif_score"] = picked["motif_score"].to_numpy()
    kinds = {"ctcf_insertion": insertions, "ctcf_deletion": deletions}
    tables = [each.assign(kind=kind).reset_index(drop=True) for kind, each in kinds.items()]
    return pd.concat([table for table in tables if len(table)]).sort_index(kind="stable")


def draw_tasks(
    design: Design, sizes: Sizes, frames: Sequence[str], seed: int
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each pair to predict, and notes on where the genome fell short of `sizes`.

    `frames` is shifted, then the model's frame in reference coordinates.
    """
    notes: list[str] = []
    drawing = _Drawing(design, seeded(seed, "task controls"))
    strong = _strong_edits(design, sizes.cases, seeded(seed, "task sites"), notes)
    rows: list[dict[str, Any]] = []
    case = dosed = 0
    for site in strong.itertuples():
        edit = Edit(site.position, site.deleted_length, site.inserted)
        control = (drawing.shuffled if edit.inserted else drawing.nearby)(site.chrom, edit)
        if control is None:
            continue
        doses = drawing.doses(site.chrom, edit) if edit.inserted and dosed < sizes.dosed else []
        # Deleting a window's first bases, and filling it from the genome, moves it along.
        move = Edit(site.window_start, int(drawing.rng.integers(1, _MOST_MOVE_BP + 1)), "")
        shared = {"case": case, "kind": site.kind, "chrom": site.chrom}
        shared |= {"window_start": site.window_start, "motif_score": site.motif_score}
        rows += [shared | row for row in _case_rows(edit, control, move, doses, frames)]
        case, dosed = case + 1, dosed + bool(doses)
    if case < sizes.cases:
        notes.append(f"Only {case} of {sizes.cases} edits have a window and a control.")
    if dosed < sizes.dosed:
        notes.append(f"Only {dosed} of {sizes.dosed} windows could be given doses.")
    columns = [*PAIR_COLUMNS, "chrom", "window_start", *Edit._fields, "motif_score"]
    return _named(pd.DataFrame(rows, columns=columns)), notes


def _case_rows(
    edit: Edit, control: Edit, move: Edit, doses: Sequence[Edit], frames: Sequence[str]
) -> Iterator[dict[str, Any]]:
    def row(
        task: str, role: str, frame: str, edit: Edit, change: str = "", level: int | None = None
    ) -> dict[str, Any]:
        named = {"task": task, "role": role, "frame": frame, "change": change, "level": level}
        return named | edit._asdict()

    for frame in frames:
        yield row("detection", "edit", frame, edit)
        yield row("detection", "control", frame, control)
    yield row("noise floor", "floor", "shifted", move, "move", move.deleted_length)
    for copies, dose in zip(DOSES, doses, strict=False):
        yield row("dose response", "dose", frames[-1], dose, "copies", copies)


def _named(pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs.astype({"level": float}).reset_index(drop=True)
    ids = [
        "_".join(filter(None, [role, str(case), frame, change, f"{level:.7g}" if change else ""]))
        for role, case, frame, change, level in zip(
            *(pairs[name] for name in ("role", "case", "frame", "change", "level")), strict=True
        )
    ]
    return pairs.assign(id=ids)


def pairs_to_score(predicted: pd.DataFrame, sizes: Sizes, geometry: Geometry) -> pd.DataFrame:
    """The predicted pairs, then those derived from them, then the distortions of the template.

    `source` is the id of the predicted pair that a row's maps are, or are made from.
    """
    predicted = predicted[[*PAIR_COLUMNS, "chrom", "window_start"]].assign(source=predicted["id"])
    clean = predicted[
        (predicted["task"] == "detection")
        & (predicted["frame"] != "shifted")
        & (predicted["case"] < sizes.degraded)
    ]
    levels = {
        "reads": READS,
        "noise": NOISE_SDS,
        "resolution": [factor * geometry.bin_bp for factor in COARSER_BY],
    }
    derived = [
        clean.assign(task="robustness", change=change, level=level)
        for change, some in levels.items()
        for level in some
    ]
    resampled = clean[clean["role"] == "edit"]
    derived.append(
        resampled.assign(task="noise floor", role="floor", change="reads", level=READS[0])
    )
    steps = distortion_steps(geometry).assign(task="distortion", role="step", window_start=0)
    steps["case"] = steps.groupby("change").cumcount()
    steps[["kind", "frame", "chrom", "source"]] = ""
    return _named(pd.concat([table for table in (predicted, *derived, steps) if len(table)]))
