"""`chess extract`: gained and lost features in genomic coordinates, with pictures."""

from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd

from contactbench.harness.chess.options import BinFile, Contacts, OutFolder, Pairs
from contactbench.harness.chess.outputs import discard_others, reserve
from contactbench.harness.running.console import progress, say
from contactbench.harness.running.options import Option, Options, command
from contactbench.harness.running.unscored import report_unscored
from contactbench.harness.storage.files import file_stems, write_table
from contactbench.maps import MAX_PAIRS
from contactbench.models.hic.paired_files import MatrixSource, PairedFiles
from contactbench.region_pairs import NO_REASON, PlacedPair
from contactbench.scoring.chess.extraction import Extraction
from contactbench.scoring.chess.features import CHANGES, Filters, log_ratio
from contactbench.text.bedpe import read_pairs


@dataclass(frozen=True)
class ExtractOptions(Options):
    """The options of `chess extract`."""

    pairs: Pairs
    reference: Contacts
    query: Contacts
    out: OutFolder
    _: KW_ONLY
    reference_regions: BinFile = None
    query_regions: BinFile = None
    windowsize: Annotated[int, Option("Side of the bilateral filter, in bins.")] = 3
    sigma_spatial: Annotated[float, Option("Its spatial standard deviation, in bins.")] = 3
    size_medianfilter: Annotated[int, Option("Side of the median filter, in bins.")] = 9
    closing_square: Annotated[int, Option("Side of the square that joins nearby changes.")] = 8
    pictures: Annotated[
        int, Option("Draw at most this many pairs, the most changed first.", limits=(0, MAX_PAIRS))
    ] = 50


@command(ExtractOptions)
def chess_extract(options: ExtractOptions) -> pd.DataFrame:
    """Find the features that the query has gained and lost, and draw them.

    Returns the rows of gained_features.tsv and lost_features.tsv.
    """
    filters = Filters(**{field.name: getattr(options, field.name) for field in fields(Filters)})
    pairs, folder = read_pairs(Path(options.pairs)), Path(options.out)
    reference = MatrixSource(options.reference, options.reference_regions)
    query = MatrixSource(options.query, options.query_regions)
    paired, inputs = PairedFiles(reference, query, pairs), [*reference.paths, *query.paths]
    inputs.append(options.pairs)
    say(f"reference: {paired.reference.describe()}\nquery: {paired.query.describe()}")
    feature_files = {change: folder / f"{change}_features.tsv" for change in CHANGES}
    reserve(folder, [*feature_files.values(), folder / "extracted_pairs.tsv"], inputs)

    extraction = Extraction(*paired.balanced_readers(), paired.are_on_one_scale, filters)
    readable, reasons = paired.with_contacts()
    with progress("pairs", len(pairs), len(reasons)) as advance:
        for one in readable:
            extraction.add(one)
            advance(1)
    reasons |= extraction.reasons

    shown = {
        f"pair_{one.row}_{one.pair.id}": one for one in extraction.most_changed(options.pictures)
    }
    stems = {shown[name]: folder / "pictures" / stem for name, stem in file_stems(shown).items()}
    picture_files = _picture_files(stems)
    reserve(folder, picture_files, inputs)
    discard_others(folder, "pictures/pair_*", picture_files, inputs)

    table = extraction.table().join(pd.DataFrame(paired.region_columns())).reset_index(drop=True)
    status = pd.DataFrame({"ID": [pair.id for pair in pairs]})
    for change, path in feature_files.items():
        some = table[table["change"] == f"{change} in query"]
        write_table(path, some)
        status[change] = status["ID"].map(some["ID"].value_counts()).fillna(0).astype(int)
    status["reason"] = [reasons.get(row, NO_REASON) for row in status.index]
    write_table(folder / "extracted_pairs.tsv", status)
    report_unscored(list(reasons.values()), len(pairs), "pairs")
    if stems:
        _draw(stems, paired, extraction, table)
    gained, lost = (status[change].sum() for change in CHANGES)
    say(f"result: the query gained {gained:,} features and lost {lost:,}.")
    return table


def _picture_files(stems: dict[PlacedPair, Path]) -> list[Path]:
    if not stems:
        return []  # and matplotlib, which is slow to import, is not needed
    from contactbench.harness.storage.plots import plot_files

    return [file for stem in stems.values() for file in plot_files(stem)]


def _draw(
    stems: dict[PlacedPair, Path], paired: PairedFiles, extraction: Extraction, table: pd.DataFrame
) -> None:
    from contactbench.analysis.chess.figures import draw_features
    from contactbench.analysis.figures.page import Span
    from contactbench.analysis.report.sections import Plot
    from contactbench.harness.storage.plots import save_plot

    footer = f"Reference: {paired.reference.describe()}. Query: {paired.query.describe()}."
    with progress("pictures", len(stems)) as advance:
        for one, stem in stems.items():
            reference, query = extraction.aligned(one)
            rows = table[table["ID"] == one.pair.id].drop(columns="values")
            numbered = zip(extraction.features[one], rows["feature"], strict=True)
            boxes = [(each.change, number, each.rows, each.columns) for each, number in numbered]
            n_bins, start = len(reference.contacts), int(reference.starts[0])
            span = Span(
                n_bins, reference.chrom, start, round((reference.ends[-1] - start) / n_bins)
            )
            title = f"Pair {one.pair.id}: {one.pair.reference} against {one.pair.query}"
            windows = reference.contacts, query.contacts
            draw = partial(draw_features, title, windows, log_ratio(*windows), boxes, span)
            save_plot(stem, Plot("extract", draw, rows), footer)
            advance(1)
