"""The pairs of a run on which each scorer disagrees most with the others."""

import numpy as np
import pandas as pd

from contactbench.analysis.report.sections import Section, Table
from contactbench.analysis.scores import IDENTITY, ScoreTable

_DISAGREEMENTS = 5


def disagreements(scores: ScoreTable) -> pd.DataFrame:
    """For each method, the run's pairs whose percentile is furthest from the other methods'."""
    tables = []
    for stratum in scores.strata:
        own = stratum.percentiles.to_numpy()
        present = ~np.isnan(own)
        others = present.sum(axis=1, keepdims=True) - present
        rest = (np.nansum(own, axis=1, keepdims=True) - own) / np.where(others, others, np.nan)
        furthest = np.argsort(-abs(own - rest), axis=0, kind="stable")[:_DISAGREEMENTS]
        at = furthest.T.ravel(), np.arange(own.shape[1]).repeat(len(furthest))
        table = (
            stratum.labels[IDENTITY]
            .iloc[at[0]]
            .assign(
                score=stratum.values.to_numpy()[at],
                percentile=own[at],
                mean_percentile_of_others=rest[at],
                gap=(own - rest)[at],
            )
        )
        table.insert(0, "scorer", stratum.values.columns[at[1]])
        tables.append(table.dropna(subset="gap"))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def disagreement_section(scores: ScoreTable) -> Section | None:
    """The table of `disagreements`, with the user's own scorers first."""
    new = [name for name in scores.methods if scores.about.get(name, {}).get("source")]
    table = disagreements(scores)
    if table.empty:
        return None
    table = table.iloc[np.argsort(~table["scorer"].isin(new).to_numpy(), kind="stable")]
    return Section(
        "Where a scorer disagrees with the rest",
        f"For each scorer and frame, the {_DISAGREEMENTS} pairs of this run whose percentile is "
        "furthest from the mean of the other scorers'. A positive gap is a change that it alone "
        "rates highly. `contactbench show DIR ID` draws a pair.",
        tables=[Table("disagreements", table)],
    )
