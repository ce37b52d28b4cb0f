"""Files that are balanced as they are opened, if they hold counts but no weights."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from contactbench.models.hic.contacts import (
    COMPUTED,
    ContactFile,
    Pixels,
    Vector,
    require_contact_values,
)

if TYPE_CHECKING:
    from contactbench.models.hic.balancing import Balancing


class BalanceableFile(ContactFile):
    """A file that can list all its pixels, and so can be balanced. The file is never changed."""

    def balance_if_needed(self) -> None:
        """Choose computed weights if the file needs them. They are worked out when first wanted."""
        if self._needs_balancing():
            self.normalization = COMPUTED

    @abstractmethod
    def _needs_balancing(self) -> bool:
        """Whether the file holds counts, has no weights, and was not asked for as it is."""

    @abstractmethod
    def _all_pixels(self) -> Iterator[Pixels]:
        """Each cis and trans pixel of the upper triangle once, in parts of bounded size.

        Bins are numbered along the genome, and the pixels may come in any order.
        """

    @cached_property
    def _genome_bins(self) -> dict[str, slice]:
        """Each chromosome's bins, numbered along the genome."""
        stops = list(accumulate(len(self._edges(chrom)[0]) for chrom in self.lengths))
        return dict(zip(self.lengths, map(slice, [0, *stops], stops), strict=True))

    @cached_property
    def _balancing(self) -> "Balancing":
        from contactbench.models.hic.balancing import balance  # numba is slow to import

        finite = (part.where(np.isfinite(part.values)) for part in self._all_pixels())
        parts = (require_contact_values(part, self.path) for part in finite)
        return balance(parts, [bins.stop - bins.start for bins in self._genome_bins.values()])

    def _usable_weights(self, chrom: str) -> Vector:
        if self.normalization == COMPUTED:
            return self._balancing.weights[self._genome_bins[chrom]]
        return super()._usable_weights(chrom)

    def _describe_weights(self) -> str:
        if self.normalization != COMPUTED:
            return super()._describe_weights()
        if self._balancing.converged:
            return "no weights, so balanced here"
        return "no weights, so balanced here, but without converging"

    def _explain_no_weights(self, chrom: str) -> str:
        if self.normalization != COMPUTED:
            return super()._explain_no_weights(chrom)
        return (
            f"empty chromosome: {self.path.name} has too few contacts on {chrom} to balance; use "
            "coarser bins, or write @NONE after the files to take their counts as they are"
        )
