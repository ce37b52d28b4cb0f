"""Strong CTCF sites to insert or delete, each with a control that differs only in the motif.

Sites are picked by their motif score, never by their predicted effect.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from contactbench.maps import Geometry
from contactbench.models.frames import Alignment, align
from contactbench.perturbations.edits import Edit, Window
from contactbench.perturbations.genome import decode, encode
from contactbench.perturbations.screen import Design
from contactbench.perturbations.sites import CTCF_COUNTS, MOTIF_BP, SITE_THRESHOLD, find_matches
from contactbench.seeds import seeded
from contactbench.suite.splits import MARGIN, SPLITS, GenomeBlock, places

STRONG_SCORE = 0.9
COPIES = (0, 1, 2, 4, 8)

_SPACER_BP = 30
_NEARBY_BP = (200, 1000)  # clear of the site's flanks, which also bind
_TRIES = 200
_MADE_UP_SITES = 20


class SiteCase(NamedTuple):
    """Edits of one window: a control and then its change, or rising doses."""

    block: GenomeBlock
    edits: tuple[Edit, ...]


def longest_site_bp(geometry: Geometry) -> int:
    """The length of the longest CTCF site that the tasks use.

    A deletion draws up to this much DNA into its window.
    """
    return min(geometry.window_bp // 8, 1000)


class SiteEdits:
    """Draws the edits of a suite. No site is deleted or copied in both splits."""

    def __init__(
        self, design: Design, geometry: Geometry, blocks: Sequence[GenomeBlock], seed: int
    ) -> None:
        self._genome, self._geometry = design.eligibility.genome, geometry
        self._blocks, self._seed = blocks, seed
        sites = design.distinct_sites()
        self._listed, self._strong = {}, {}
        for block in blocks:
            end = block.window_start + geometry.window_bp
            inside = (sites["start"] >= block.window_start) & (sites["end"] <= end)
            here = sites[inside & (sites["chrom"] == block.chrom)]
            fits = here["end"] - here["start"] <= longest_site_bp(geometry)
            strong = here[(here["motif_score"] >= STRONG_SCORE) & fits]
            self._listed[block] = here[["start", "end"]].to_numpy(np.int64)
            self._strong[block] = strong[["start", "end"]].to_numpy(np.int64).tolist()
        self.notes: list[str] = []
        self._texts: dict[str, list[str]] = {}
        for split in SPLITS:
            if any(block.split == split for block in blocks):
                self._texts[split] = self._texts_to_insert(split)

    def single_sites(self, count: int) -> list[SiteCase]:
        """Draw up to `count` cases, each a control edit and then one site inserted or deleted.

        Asking for fewer gives the first of the same cases.

        Windows take turns, and so do insertions and deletions while there are sites to delete.
        """
        rng = seeded(self._seed, "single sites")
        insertions = {split: self._insertions(split, rng) for split in self._texts}
        deletable = {block: self._deletions(block, rng) for block in self._blocks}
        cases = []
        for number, block in enumerate(islice(cycle(self._blocks), count)):
            turn, place = divmod(number, len(self._blocks))
            if (turn + place) % 2 and deletable[block]:
                change = deletable[block].pop()
                control = self._nearby(block, change, rng)
            else:
                change = self._placed(block, *next(insertions[block.split]))
                control = self._shuffled(block.chrom, change, rng)
            if control:
                cases.append(SiteCase(block, (control, change)))
        return cases

    def copies(self, count: int) -> list[SiteCase]:
        """Draw up to `count` cases, each with an edit for every number of a site's COPIES.

        Every dose rewrites the same slots, and fills those without a copy with the site's bases
        shuffled, so that the number of bases changed does not give the dose away.
        """
        rng = seeded(self._seed, "copies")
        insertions = {split: self._insertions(split, rng) for split in self._texts}
        slots = max(COPIES)
        cases = []
        for block in islice(cycle(self._blocks), count):
            position, _, site = self._placed(block, *next(insertions[block.split]))
            map_bp = self._geometry.n_bins * self._geometry.bin_bp
            step_bp = min(len(site) + _SPACER_BP, int(2 * MARGIN * map_bp) // slots)
            starts = [position + step_bp * (slot - slots // 2) for slot in range(slots)]
            span = Edit(starts[0], slots * step_bp, "")
            if step_bp < len(site) or _has_site(self._before(block.chrom, span), STRONG_SCORE):
                continue
            blanks = [self._shuffled(block.chrom, Edit(at, len(site), site), rng) for at in starts]
            fillers = [blank.inserted for blank in blanks if blank]
            if len(fillers) < slots:
                continue
            spacers = [
                self._genome.text(block.chrom, at + len(site), at + step_bp) for at in starts
            ]
            edits = []
            for dose in COPIES:
                filled = zip([site] * dose + fillers[dose:], spacers, strict=True)
                edits.append(span._replace(inserted="".join(map("".join, filled))))
            cases.append(SiteCase(block, tuple(edits)))
        return cases

    def _texts_to_insert(self, split: str) -> list[str]:
        """The split's own strong sites, less any that a repeat also puts in the other split."""
        taken = {text for texts in self._texts.values() for text in texts}
        found = {
            self._genome.text(block.chrom, *site)
            for block in self._blocks
            if block.split == split
            for site in self._strong[block]
        }
        texts = found - taken
        if not texts:
            self.notes.append(
                f"The {split} windows have no strong site (a motif score of {STRONG_SCORE} or "
                "more), so sites drawn from the motif are inserted, and none is deleted."
            )
            made_up = (text for text in _made_up_sites(seeded(0, split)) if text not in taken)
            texts = set(islice(made_up, _MADE_UP_SITES))
        return sorted(texts)

    def _insertions(self, split: str, rng: np.random.Generator) -> Iterator[tuple[float, str]]:
        """Yield without end a place, as a share of the map, and a site's bases to insert there."""
        texts = rng.permutation(self._texts[split]).tolist()
        return zip(places(rng), cycle(texts))

    def _placed(self, block: GenomeBlock, place: float, text: str) -> Edit:
        """The edit that inserts `text` at `place`, a share of the side of the block's map."""
        geometry = self._geometry
        offset_bp = geometry.crop_bp + int(place * geometry.n_bins * geometry.bin_bp)
        return Edit(block.window_start + offset_bp, 0, text)

    def _deletions(self, block: GenomeBlock, rng: np.random.Generator) -> list[Edit]:
        """An edit that deletes each strong site clear of the map's margins, in random order."""
        first, last = (self._placed(block, place, "").position for place in (MARGIN, 1 - MARGIN))
        edits = [
            Edit(start, end - start, "")
            for start, end in self._strong[block]
            if first <= start and end <= last
        ]
        return [edits[number] for number in rng.permutation(len(edits))]

    def _shuffled(self, chrom: str, edit: Edit, rng: np.random.Generator) -> Edit | None:
        """The edit with its inserted bases shuffled until they hold no site; None if that fails."""
        for _ in range(_TRIES):
            control = edit._replace(inserted=decode(rng.permutation(encode(edit.inserted))))
            if not _has_site(self._after(chrom, control)):
                return control
        return None

    def _nearby(self, block: GenomeBlock, edit: Edit, rng: np.random.Generator) -> Edit | None:
        """The deletion of as many bases where there is no site, in the same bin.

        In the aligned frame even a short deletion leaves a seam after its bin. The control's is
        at the same place, so neither the seam nor a missing bin tells the two apart.
        """

        def alignment(deletion: Edit) -> Alignment:
            window = Window(block.chrom, block.window_start, deletion, "aligned")
            return align(window, self._genome, self._geometry)

        furthest_bp = min(_NEARBY_BP[1], self._geometry.bin_bp // 2)
        nearest_bp = furthest_bp * _NEARBY_BP[0] // _NEARBY_BP[1]
        starts, ends = self._listed[block].T
        for _ in range(_TRIES):
            distance_bp = edit.deleted_length + rng.integers(nearest_bp, furthest_bp + 1)
            control = edit._replace(position=int(edit.position + rng.choice([-1, 1]) * distance_bp))
            listed = ((starts < control.end) & (ends > control.position)).any()
            if listed or alignment(control) != alignment(edit):
                continue
            texts = self._before(block.chrom, control), self._after(block.chrom, control)
            if not any(map(_has_site, texts)):
                return control
        return None

    def _before(self, chrom: str, edit: Edit) -> str:
        """The bases that an edit replaces, with every base that could share a site with them."""
        return self._genome.text(chrom, edit.position - MOTIF_BP + 1, edit.end + MOTIF_BP - 1)

    def _after(self, chrom: str, edit: Edit) -> str:
        """The bases that an edit inserts, with the same flanks as `_before` gives."""
        left = self._genome.text(chrom, edit.position - MOTIF_BP + 1, edit.position)
        return left + edit.inserted + self._genome.text(chrom, edit.end, edit.end + MOTIF_BP - 1)


def _has_site(text: str, threshold: float = SITE_THRESHOLD) -> bool:
    return len(find_matches(encode(text), threshold).start) > 0


def _made_up_sites(rng: np.random.Generator) -> Iterator[str]:
    """Yield strong sites without end, drawn base by base from the CTCF motif."""
    chances = (CTCF_COUNTS / CTCF_COUNTS.sum(axis=0)).T
    while True:
        text = decode(rng.multinomial(1, chances).argmax(axis=1).astype(np.uint8))
        if _has_site(text, STRONG_SCORE):
            yield text
