"""Stating how deep a scan's files are, since a shallower file alone lowers ssim."""

from collections.abc import Mapping

from contactbench.errors import InputError
from contactbench.harness.chess.scan import Located
from contactbench.harness.running.console import say
from contactbench.models.hic.window_depth import Thinning, reads_per_mb

_UNEQUAL_RATIO = 1.5
_WINDOWS_TO_REPORT = 3  # each is read once more than the scan needs
_WINDOWS_TO_THIN = 200


def match_depths(scans: Mapping[str, Located], thin: bool) -> list[tuple[Thinning, Thinning]]:
    """State the depths of the reference and of each scan's other file, whose role is its key.

    Returns how to thin the two files of each scan, which is not at all unless `thin`.
    """
    located = list(scans.values())
    files = [located[0].files[0], *(each.files[1] for each in located)]
    others = [{one.row: one.query for one in each.placed} for each in located]
    windows = [
        [one.reference, *(placed[one.row] for placed in others)]
        for one in located[0].placed
        if all(one.row in placed for placed in others)
    ]
    depths = reads_per_mb(files, windows, _WINDOWS_TO_THIN if thin else _WINDOWS_TO_REPORT)
    known = [depth for depth in depths if depth]

    thinnings = []
    for role, file, depth in zip(["reference", *scans], files, depths, strict=True):
        if thin and depth is None:
            raise InputError(
                f"{file.path} does not hold read counts, so it cannot be thinned; give files of "
                "counts, or leave out --thin."
            )
        thinning, note = Thinning(), ", depth unknown: not read counts" if depth is None else ""
        if depth:
            note = f", about {depth:,.0f} reads per Mb of window"
            if thin and depth > min(known):
                # Seeded by depth, not role, so that swapping the files thins the same reads.
                thinning = Thinning(min(known) / depth, seed=round(depth))
                note += f", thinned to {thinning.kept_share:.1%}"
        say(f"{role}: {file.describe()}{note}")
        thinnings.append(thinning)

    if not thin and known and max(known) >= _UNEQUAL_RATIO * min(known):
        deep, shallow = (files[depths.index(pick(known))].path.name for pick in (max, min))
        say(
            f"warning: the depths differ: {shallow} has {min(known):,.0f} reads per Mb of window, "
            f"{min(known) / max(known):.0%} of the {max(known):,.0f} of {deep}. Fewer reads alone "
            "lower ssim; add --thin to compare at equal depth."
        )
    return [(thinnings[0], other) for other in thinnings[1:]]
