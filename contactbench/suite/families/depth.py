"""The edited sites, in reference coordinates, as they would be measured with so many reads."""

from collections import Counter
from collections.abc import Iterator

from contactbench.suite import measures, predicted
from contactbench.suite.family import Family, Inputs, new_draw
from contactbench.suite.site_edits import SiteCase
from contactbench.suite.table import Row

READS = (10_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000)

_CASES = 120
_CASES_PER_REFERENCE = 4  # sampling whole maps is most of the cost of making the suite's pairs


def cases(inputs: Inputs) -> list[SiteCase]:
    """The edited sites that are sampled, which are the first of those in the `sites` family."""
    return inputs.site_edits.single_sites(inputs.count(_CASES))


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield a control and a change for each edited site, at each number of READS."""
    rng, frame = inputs.rng("depth"), inputs.reference_frame
    seen: Counter[str] = Counter()
    draws: dict[str, list[int]] = {}
    for number, case in enumerate(cases(inputs)):
        block = case.block.name
        if seen[block] % _CASES_PER_REFERENCE == 0:
            draws[block] = [new_draw(rng) for _ in READS]
        seen[block] += 1
        rows = list(predicted.edit_rows(inputs, case, f"site {number:04}", "reads", frame, (0, 1)))
        for reads, reference_draw in zip(READS, draws[block], strict=True):
            both = reference_draw, new_draw(rng)
            yield from (predicted.sampled(row, reads, both)._replace(depth=reads) for row in rows)


FAMILY = Family(
    "depth",
    "How few reads does it need to tell a strong CTCF site from a control edit?",
    draw,
    predicted.make,
    predicted.true_change,
    measures.auroc_across_cases,
)
