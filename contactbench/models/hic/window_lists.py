"""The windows that a user asks for: slid along the chromosomes, or listed in a BED."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from contactbench.errors import InputError
from contactbench.models.hic.contacts import ContactFile, some_names
from contactbench.regions import Region, match_chromosomes, slide, whole_chromosomes
from contactbench.text.bed import read_bed
from contactbench.text.cells import refuse_rows


def sliding_windows(
    file: ContactFile, window: int | str, step: int | str, chroms: Sequence[str] = ()
) -> dict[str, Region]:
    """Whole windows along a file's chromosomes, named by their coordinates."""
    spans = whole_chromosomes(file.lengths, chroms)
    if file.is_text:  # its BED may list only a captured region
        spans = [span._replace(start=int(file.edges(span.chrom)[0][0])) for span in spans]
    return {str(region): region for region in slide(spans, window, step)}


def listed_windows(path: Path, file: ContactFile, chroms: Sequence[str] = ()) -> dict[str, Region]:
    """A BED's windows, by its own names if each row has one, or else by their coordinates."""
    bed = read_bed(path)
    _require_single_regions(bed, file, path)
    if chroms:
        present = bed["chrom"].unique().tolist()
        bed = bed[bed["chrom"].isin(match_chromosomes(present, chroms))]
        if bed.empty:
            raise InputError(
                f"{path} has no window on {', '.join(chroms)} (it has {some_names(present)}); "
                "check --chroms."
            )
    regions = list(map(Region, bed["chrom"].tolist(), bed["start"].tolist(), bed["end"].tolist()))
    if not bed["name"].is_unique or bed["name"].isin(["", "."]).any():
        bed["name"] = list(map(str, regions))
        refuse_rows(bed, bed["name"].duplicated(), "name", path, "is listed twice; remove one")
    return dict(zip(bed["name"], regions, strict=True))


def _require_single_regions(bed: pd.DataFrame, file: ContactFile, path: Path) -> None:
    """BEDPE, such as Juicer's list of domains, gives windows if each row has one region twice.

    Its fourth column is no name, and is blanked.
    """
    start, end = (pd.to_numeric(bed[column], errors="coerce") for column in ("score", "strand"))
    same_chrom = bed["name"] == bed["chrom"]
    is_chrom = bed["name"].isin(match_chromosomes(bed["name"].unique(), file.lengths))
    paired = (same_chrom | is_chrom) & (start % 1 == 0) & (end % 1 == 0) & (start < end)
    if paired.all() or (paired & same_chrom).mean() > 0.5:
        elsewhere = paired & ~(same_chrom & (start == bed["start"]) & (end == bed["end"]))
        rule = "starts a second region; `compare` takes one a row, and `chess sim` takes pairs"
        refuse_rows(bed, elsewhere, "name", path, rule)
        bed["name"] = ""
