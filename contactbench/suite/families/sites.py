"""A strong site inserted or deleted, in the model's own maps and the published frame."""

from collections.abc import Iterator

from contactbench.suite import measures, predicted
from contactbench.suite.families import depth
from contactbench.suite.family import Family, Inputs
from contactbench.suite.table import Row

_CASES = 480


def draw(inputs: Inputs) -> Iterator[Row]:
    """Yield a control and a change for each edited site, as the model predicts them."""
    wanted = inputs.count(_CASES)
    cases = inputs.site_edits.single_sites(wanted)
    if len(cases) < wanted:
        inputs.notes.append(f"Only {len(cases)} of {wanted} edited sites have a control.")
    for number, case in enumerate(cases):
        yield from predicted.edit_rows(inputs, case, f"site {number}", "shifted", "shifted", (0, 1))
    # The clean maps behind `depth` are its ceiling. Sensible scorers tie there.
    frame = inputs.reference_frame
    for number, case in enumerate(depth.cases(inputs)):
        for row in predicted.edit_rows(inputs, case, f"site {number}", frame, frame, (0, 1)):
            yield row._replace(counted=False)


FAMILY = Family(
    "sites",
    "Does it tell a strong CTCF site from a control edit, in predicted maps?",
    draw,
    predicted.make,
    predicted.true_change,
    measures.auroc,
)
