"""What an analysis hands back: sections, which become figures/, tables/ and the report.

A section only describes its figures. They are drawn later, in parallel, so `Plot.draw` must pickle:
a module-level function, or `functools.partial` of one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from contactbench.analysis.figures.page import Page


@dataclass(frozen=True)
class Plot:
    """A figure of the report.

    It is saved as figures/NAME.png and .pdf, with `source`, the numbers drawn, as figures/NAME.tsv.
    """

    name: str
    draw: Callable[[], Page]
    source: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Table:
    """A table of the report.

    It is saved as tables/NAME.tsv and, if `shown`, printed in the report, where it can be sorted.

    The report prints columns `x`, `x_low` and `x_high` as one value with its interval, leaves out
    empty columns, and puts `pictures` (one WebP image or None for each row) in a column of its own.
    """

    name: str
    rows: pd.DataFrame
    caption: str = ""
    shown: bool = True
    pictures: Sequence[bytes | None] = ()


@dataclass(frozen=True)
class Section:
    """One heading of the report. Its `findings`, whole sentences, are listed on the first screen.

    All text is plain text. A section with no figure or table says why in its caption.
    `statements` are sentences set out below the heading, and a section that `opens_report` comes
    before everything else.
    """

    title: str
    caption: str
    figures: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    findings: Sequence[str] = ()
    statements: Sequence[str] = ()
    opens_report: bool = False
