"""What a set of pairs has to offer, which decides the published scorers that apply to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What is known of the pairs before any is scored. The defaults are one predicted pair's."""

    has_counts: bool = True
    """Whether there are raw counts, a file's own or model counts."""
    has_balanced: bool = True
    has_chromosomes: bool = False
    has_genome_tracks: bool = False
    has_aligned_edits: bool = False
    chromosome_bins: Mapping[str, int] = field(default_factory=dict)
    """The length of each chromosome that has windows, where it is known."""
    bin_bp: int = 0
    pairs_by_size: Mapping[int, int] = field(default_factory=dict)
    """How many pairs there are of each number of bins."""
