"""Tower bins for many windows, with each stretch of genome walked once.

A bin depends only on the bases within the tower's reach. Where those are all plain genome, the bin
is the same in any window with the same pooling phase (its start modulo the bin size), and two
phases share every layer up to the first bit in which they differ. The few bins beside an edit or a
zero-padded window end come from short patches.

Chunks lie on a fixed grid of the genome and patches depend only on their own window, so the other
windows of a run change how much is shared but never a result.
"""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contactbench.models.akita.architecture import Architecture
from contactbench.models.akita.engine import Branches, Engine
from contactbench.models.akita.weights import Floats
from contactbench.perturbations.edits import Dna
from contactbench.perturbations.genome import Genome

CHUNK_BINS = 256  # bounds memory: a layer of a chunk takes 200 MB with every phase in use

# An engine that computes four positions at once lets rounding errors reach five, not two, away.
_ROUNDING_REACH = 5
_RECENT_RUNS = 16
_CHUNK_STEP_BINS = 32  # chunks come in few lengths, because GPUs tune themselves to each shape


class Request(NamedTuple):
    """Fill `out` with the tower's bins for `dna`, from bin `first` on."""

    dna: Dna
    first: int
    out: Floats


class _Run(NamedTuple):
    """Bins of plain genome; the first starts at base first * bin_bp + phase."""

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


_Chunks = dict[tuple[str, int], list[_Run]]
"""The runs that are wanted, by chromosome and chunk number."""
_Patches = dict[bytes, list[tuple[int, Floats]]]
"""For each short sequence, where its bins go: (the first bin wanted, the array to fill)."""


class SharedTower:
    """Runs an engine's tower for many windows, sharing all that they have in common."""

    def __init__(self, engine: Engine, architecture: Architecture) -> None:
        self._engine = engine
        self._n_layers = architecture.tower_layers
        self._bin_bp = bin_bp = architecture.bin_bp
        self._reach_bp = architecture.reach_bp()
        self._patch_margin_bins = math.ceil(self._reach_bp / bin_bp)
        # A run's phase moves it by up to one more bin.
        self._chunk_margin_bins = math.ceil(architecture.reach_bp(_ROUNDING_REACH) / bin_bp) + 1
        # Kept between calls, so that a long scan of one window walks its reference once.
        self._recent: deque[tuple[Genome, str, _Run]] = deque(maxlen=_RECENT_RUNS)

    def fill(self, genome: Genome, requests: Sequence[Request]) -> None:
        """Write every request's bins into its `out`."""
        chunks: _Chunks = defaultdict(list)
        patches: _Patches = defaultdict(list)
        for dna, first, out in requests:
            done = first
            for start, end, base in self._plain_stretches(dna, first, first + len(out)):
                if done < start:
                    self._add_patch(patches, genome, dna, done, out[done - first : start - first])
                self._add_run(chunks, dna.chrom, base, out[start - first : end - first])
                done = end
            if done < first + len(out):
                self._add_patch(patches, genome, dna, done, out[done - first :])

        for (chrom, _), runs in chunks.items():
            known = [
                run
                for its_genome, its_chrom, run in self._recent
                if its_genome is genome and its_chrom == chrom
            ]
            if runs := [run for run in runs if not any(run.copy_from(old) for old in known)]:
                walked = self._walk_chunk(genome, chrom, runs)
                self._recent.extend((genome, chrom, run) for run in walked.values())
                for run in runs:
                    run.copy_from(walked[run.phase])
        self._compute_patches(patches)

    def _plain_stretches(self, dna: Dna, first: int, last: int) -> list[tuple[int, int, int]]:
        """(first bin, last bin + 1, its genome position) where bins see only plain genome."""
        stretches = []
        offset = 0
        for piece in dna.pieces:
            length = piece.end - piece.start
            start = max(first, math.ceil((offset + self._reach_bp) / self._bin_bp))
            end = min(last, (offset + length - self._reach_bp) // self._bin_bp)
            if piece.literal is None and start < end:
                stretches.append((start, end, piece.start + start * self._bin_bp - offset))
            offset += length
        return stretches

    def _add_run(self, chunks: _Chunks, chrom: str, base: int, out: Floats) -> None:
        """Ask for the bins of plain genome from `base` on, split where a chunk ends."""
        first, phase = divmod(base, self._bin_bp)
        while len(out):
            chunk = first // CHUNK_BINS
            count = (chunk + 1) * CHUNK_BINS - first
            chunks[chrom, chunk].append(_Run(phase, first, out[:count]))
            first, out = first + count, out[count:]

    def _add_patch(
        self, patches: _Patches, genome: Genome, dna: Dna, first: int, out: Floats
    ) -> None:
        """Ask for the bins of `dna` from bin `first` on, from just the bases that they see."""
        start = max(first - self._patch_margin_bins, 0)
        end_bp = min((first + len(out) + self._patch_margin_bins) * self._bin_bp, len(dna))
        codes = dna.cut(start * self._bin_bp, end_bp).codes(genome)
        patches[codes.tobytes()].append((first - start, out))

    def _walk_chunk(self, genome: Genome, chrom: str, runs: list[_Run]) -> dict[int, _Run]:
        """Run the tower on one chunk, and return for each phase a run that covers those given."""
        step = _CHUNK_STEP_BINS
        start = min(run.first for run in runs) // step * step - self._chunk_margin_bins
        last = max(run.first + len(run.out) for run in runs)
        end = math.ceil(last / step) * step + self._chunk_margin_bins
        codes = genome.codes(chrom, start * self._bin_bp, end * self._bin_bp)

        layers, phases = _branch({run.phase for run in runs}, self._n_layers)
        leaf = {phase: number for number, phase in enumerate(phases)}
        wanted = np.tile([end - start, 0], (len(phases), 1))
        for run in runs:
            span = wanted[leaf[run.phase]]
            span[:] = (
                min(span[0], run.first - start),
                max(span[1], run.first - start + len(run.out)),
            )

        bins = self._engine.tower(codes[None], layers, wanted)
        return {phase: _Run(phase, start + wanted[k, 0], bins[k]) for phase, k in leaf.items()}

    def _compute_patches(self, patches: _Patches) -> None:
        """Run the tower on each distinct patch, several of one length at a time."""
        by_length: dict[int, list[bytes]] = defaultdict(list)
        for patch in patches:
            by_length[len(patch)].append(patch)
        for length_bp, alike in by_length.items():
            at_once = max(1, CHUNK_BINS * self._bin_bp // length_bp)
            for start in range(0, len(alike), at_once):
                group = alike[start : start + at_once]
                codes = np.stack([np.frombuffer(patch, np.uint8) for patch in group])
                straight = Branches(np.arange(len(group)), np.zeros(len(group), np.int64))
                spans = [[(first, first + len(out)) for first, out in patches[p]] for p in group]
                wanted = np.array([(min(s)[0], max(end for _, end in s)) for s in spans])
                towers = self._engine.tower(codes, [straight] * self._n_layers, wanted)
                for patch, bins, (skipped, _) in zip(group, towers, wanted, strict=True):
                    for first, out in patches[patch]:
                        out[:] = bins[first - skipped :][: len(out)]


def _branch(phases: set[int], n_layers: int) -> tuple[list[Branches], list[int]]:
    """The tree of poolings that reaches these phases, and the phase of each leaf.

    Bit l of a phase is the offset at which layer l pools.
    """
    layers = []
    prefixes = [0]
    for layer in range(n_layers):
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
