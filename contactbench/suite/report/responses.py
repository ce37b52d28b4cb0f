"""How each scorer responds as one map is distorted in one way at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from contactbench.analysis.report.results import listed
from contactbench.analysis.scores import ScoreTable
from contactbench.analysis.statistics.normalisation import baselines

_MOVED = 0.01  # of a method's largest response


@dataclass(frozen=True, eq=False)
class Responses:
    """Scores of the distortions, and of the edits that they are measured against.

    `steps` has the columns distortion, step and level. `values` has the same rows and a column for
    each scorer, and `sites` those scorers' scores of strong CTCF sites' edits, in clean maps and
    reference coordinates. `families` gives the family of each built-in scorer among them.
    """

    steps: pd.DataFrame
    values: pd.DataFrame
    sites: pd.DataFrame
    families: Mapping[str, str]


def capped_mean(values: pd.DataFrame) -> pd.Series:
    """Each column's mean with its top tenth lowered to the rest's highest value.

    A few pairs can carry a plain mean, and the median of a score that counts calls is often 0.
    """
    return values.clip(upper=values.quantile(0.9, interpolation="lower"), axis=1).mean()


def _papers_unit(scores: ScoreTable | None) -> pd.Series:
    """Each method's mean over the shifted random deletions, even if --scores has set it aside."""
    for stratum in scores.strata if scores else ():
        if stratum.stratum["frame"] == "shifted":
            every_column = stratum.values.join(stratum.statistics.astype(float))
            return baselines(replace(stratum, values=every_column))["mean"]
    return pd.Series(dtype=float)


def curves(responses: Responses, scores: ScoreTable | None = None) -> pd.DataFrame:
    """A row for each method and step: its `score`, and that on three scales.

    `relative` is in units of the method's capped mean over the strong sites' edits, `of_largest`
    of its largest response to any distortion, and `normalised`, as in the paper, of its mean over
    the run's random deletions in the shifted frame.
    """
    steps, values = responses.steps, responses.values
    units = {
        "score": pd.Series(1.0, values.columns),
        "relative": capped_mean(responses.sites),
        "of_largest": values.abs().max(),
        "normalised": _papers_unit(scores),
    }
    table = steps.loc[steps.index.repeat(values.shape[1])].reset_index(drop=True)
    table["method"] = np.tile(values.columns, len(steps))
    for name, unit in units.items():
        table[name] = (values / unit.where(unit > 0).reindex(values.columns)).to_numpy().ravel()
    return table


def strongest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Method by distortion: the rise from no distortion to the last tenth of the steps.

    Those are averaged because calls come and go. A plug-in's score need not start at 0.
    """
    start = table[table["step"] == 0].set_index(["method", "distortion"])[column].fillna(0)
    late = table[table["step"] >= 0.9 * table["step"].max()]
    means = (late.groupby(["method", "distortion"])[column].mean() - start).unstack()
    return means.reindex(index=table["method"].unique(), columns=table["distortion"].unique())


def paper_claims(table: pd.DataFrame, responses: Responses) -> pd.DataFrame:
    """What the paper says of the distortions, beside what these scores show."""
    rows, published = [], list(responses.families)
    moved = strongest(table, "of_largest").loc[published].abs() > _MOVED
    by_mse = [name for name in moved.index if name.endswith("mse")]
    by_correlation = [
        name
        for name in moved.index
        if name.endswith("_corr") or name in ("spearman", "pearson", "scc")
    ]
    for name in ("contrast", "intensity") if by_mse and by_correlation else ():
        unmoved = [method for method in by_mse if not moved.at[method, name]]
        exceptions = unmoved + [method for method in by_correlation if moved.at[method, name]]
        claim = f"{name} moves MSE-based scores, not correlation-based ones"
        agrees = "yes" if not exceptions else "no" if len(unmoved) == len(by_mse) else "in part"
        rows.append((claim, agrees, f"except for {listed(exceptions)}" if exceptions else ""))

    papers_unit = table["normalised"].notna().any()
    sizes = strongest(table, "normalised" if papers_unit else "relative").loc[published]
    medians = sizes.groupby(dict(responses.families)).median()
    medians = medians.reindex(["basic", "map-informed"]).dropna(axis=1)
    for name in medians.columns.intersection(["noise", "resolution"]):
        basic, informed = medians[name]
        note = (
            f"medians of {basic:.3g} and {informed:.3g} times the mean "
            f"{'random deletion' if papers_unit else 'strong site'}"
        )
        claim = f"{name} moves basic scores more than map-informed ones"
        rows.append((claim, "yes" if basic > informed else "no", note))
    return pd.DataFrame(rows, columns=["paper", "agrees", "note"])
