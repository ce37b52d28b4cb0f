"""Tower bins for many windows, with each stretch of genome walked once.

A bin depends only on the bases within REACH_BP of it. Where those are all plain genome, the bin is
the same in any window with the same pooling phase (its start modulo 2,048), and two phases share
every layer up to the first bit in which they differ. The few bins beside an edit or a zero-padded
window end come from short patches.

Chunks lie on a fixed grid of the genome and patches depend only on their own window, so the other
windows of a run change how much is shared but never a result.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contactbench.models.akita.engine import BIN_BP, Branches, Engine
from contactbench.models.akita.weights import TOWER_LAYERS, Floats
from contactbench.perturbations.edits import Dna
from contactbench.perturbations.genome import Genome

REACH_BP = 4097
CHUNK_BINS = 256  # bounds memory: a layer of a chunk takes 200 MB with every phase in use

_PATCH_MARGIN_BINS = -(-REACH_BP // BIN_BP)
# An engine that computes four positions at once lets rounding errors reach five, not two, away.
_CHUNK_MARGIN_BINS = 6
_RECENT_RUNS = 16
_CHUNK_STEP_BINS = 32  # chunks come in few lengths, because GPUs tune themselves to each shape


class Request(NamedTuple):
    """Fill `out` with the tower's bins for `dna`, from bin `first` on."""

    dna: Dna
    first: int
    out: Floats


class _Run(NamedTuple):
    """Bins of plain genome; the first starts at base first * BIN_BP + phase."""

    phase: int
    first: int
    out: Floats

    def copy_from(self, other: "_Run") -> bool:
        """Take these bins from another run of the chromosome, if it has them all."""
        skip = self.first - other.first
        covered = self.phase == other.phase and 0 <= skip <= len(other.out) - len(self.out)
        if covered:
            self.out[:] = other.out[skip : skip + len(self.out)]
        return covered


class SharedTower:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        # Kept between calls, so that a long scan of one window walks its reference once.
        self._recent: deque[tuple[Genome, str, _Run]] = deque(maxlen=_RECENT_RUNS)

    def fill(self, genome: Genome, requests: Sequence[Request]) -> None:
        chunks: dict[tuple[str, int], list[_Run]] = defaultdict(list)
        patches: dict[bytes, list[tuple[int, Floats]]] = defaultdict(list)
        for dna, first, out in requests:
            done = first
            for start, end, base in _plain_stretches(dna, first, first + len(out)):
                if done < start:
                    _add_patch(patches, genome, dna, done, out[done - first : start - first])
                _add_run(chunks, dna.chrom, base, out[start - first : end - first])
                done = end
            if done < first + len(out):
                _add_patch(patches, genome, dna, done, out[done - first :])

        for (chrom, _), runs in chunks.items():
            known = [run for *place, run in self._recent if place == [genome, chrom]]
            if runs := [run for run in runs if not any(run.copy_from(old) for old in known)]:
                walked = _walk_chunk(self._engine, genome, chrom, runs)
                self._recent.extend((genome, chrom, run) for run in walked.values())
                for run in runs:
                    run.copy_from(walked[run.phase])
        _compute_patches(self._engine, patches)


def _plain_stretches(dna: Dna, first: int, last: int) -> list[tuple[int, int, int]]:
    """(first bin, last bin + 1, its genome position) where bins see nothing but plain genome."""
    stretches = []
    offset = 0
    for piece in dna.pieces:
        length = piece.end - piece.start
        start = max(first, -(-(offset + REACH_BP) // BIN_BP))
        end = min(last, (offset + length - REACH_BP) // BIN_BP)
        if piece.literal is None and start < end:
            stretches.append((start, end, piece.start + start * BIN_BP - offset))
        offset += length
    return stretches


def _add_run(chunks: dict[tuple[str, int], list[_Run]], chrom: str, base: int, out: Floats) -> None:
    first, phase = divmod(base, BIN_BP)
    while len(out):
        chunk = first // CHUNK_BINS
        count = (chunk + 1) * CHUNK_BINS - first
        chunks[chrom, chunk].append(_Run(phase, first, out[:count]))
        first, out = first + count, out[count:]


def _add_patch(
    patches: dict[bytes, list[tuple[int, Floats]]],
    genome: Genome,
    dna: Dna,
    first: int,
    out: Floats,
) -> None:
    start = max(first - _PATCH_MARGIN_BINS, 0)
    end_bp = min((first + len(out) + _PATCH_MARGIN_BINS) * BIN_BP, len(dna))
    codes = dna.cut(start * BIN_BP, end_bp).codes(genome)
    patches[codes.tobytes()].append((first - start, out))


def _walk_chunk(engine: Engine, genome: Genome, chrom: str, runs: list[_Run]) -> dict[int, _Run]:
    """For each phase, one run that covers those given."""
    step = _CHUNK_STEP_BINS
    start = min(run.first for run in runs) // step * step - _CHUNK_MARGIN_BINS
    end = -(-max(run.first + len(run.out) for run in runs) // step) * step + _CHUNK_MARGIN_BINS
    codes = genome.codes(chrom, start * BIN_BP, end * BIN_BP)

    layers, phases = _branch({run.phase for run in runs})
    leaf = {phase: number for number, phase in enumerate(phases)}
    wanted = np.tile([end - start, 0], (len(phases), 1))
    for run in runs:
        span = wanted[leaf[run.phase]]
        span[:] = min(span[0], run.first - start), max(span[1], run.first - start + len(run.out))

    bins = engine.tower(codes[None], layers, wanted)
    return {phase: _Run(phase, start + wanted[k, 0], bins[k]) for phase, k in leaf.items()}


def _branch(phases: set[int]) -> tuple[list[Branches], list[int]]:
    """The tree of poolings that reaches these phases, and the phase of each leaf.

    Bit l of a phase is the offset at which layer l pools.
    """
    layers = []
    prefixes = [0]
    for layer in range(TOWER_LAYERS):
        needed = {phase % (2 << layer) for phase in phases}
        children = [
            (parent, offset)
            for parent, prefix in enumerate(prefixes)
            for offset in (0, 1)
            if prefix + (offset << layer) in needed
        ]
        prefixes = [prefixes[parent] + (offset << layer) for parent, offset in children]
        layers.append(Branches(*np.array(children).T.copy()))
    return layers, prefixes


def _compute_patches(engine: Engine, patches: dict[bytes, list[tuple[int, Floats]]]) -> None:
    by_length: dict[int, list[bytes]] = defaultdict(list)
    for patch in patches:
        by_length[len(patch)].append(patch)
    for length_bp, alike in by_length.items():
        at_once = max(1, CHUNK_BINS * BIN_BP // length_bp)
        for start in range(0, len(alike), at_once):
            group = alike[start : start + at_once]
            codes = np.stack([np.frombuffer(patch, np.uint8) for patch in group])
            straight = Branches(np.arange(len(group)), np.zeros(len(group), np.int64))
            spans = [[(first, first + len(out)) for first, out in patches[p]] for p in group]
            wanted = np.array([(min(s)[0], max(end for _, end in s)) for s in spans])
            towers = engine.tower(codes, [straight] * TOWER_LAYERS, wanted)
            for patch, bins, (skipped, _) in zip(group, towers, wanted, strict=True):
                for first, out in patches[patch]:
                    out[:] = bins[first - skipped :][: len(out)]
