"""Every missing score, by reason."""

import pandas as pd

from contactbench.analysis.report.results import count
from contactbench.analysis.report.sections import Section, Table
from contactbench.analysis.scores import STRATUM, ScoreTable

_KEY = ["id", *STRATUM, "score"]


def missing_section(scores: ScoreTable, recorded: pd.DataFrame | None) -> Section:
    """The section that counts the table's gaps by the reasons in `recorded`, a missing.tsv."""
    columns = pd.concat([scores.values, scores.statistics], axis=1)
    rows, places = columns.isna().to_numpy().nonzero()
    gaps = scores.labels.iloc[rows][_KEY[:-1]].assign(score=columns.columns[places].astype(str))
    if recorded is not None and len(recorded):
        gaps = gaps.merge(recorded.drop_duplicates(_KEY), "left", _KEY)
    gaps = gaps.reindex(columns=[*_KEY, "status", "reason"]).astype(object)
    gaps = gaps.fillna({"status": "not stated", "reason": "the table has no finite value"})
    why = [*STRATUM, "status", "reason"]
    by_score = gaps.groupby([*why, "score"], sort=False)["id"].agg(n_pairs="size", example="first")
    # Scores that are missing together, as all are when a pair has no maps, share a row.
    together = by_score.reset_index().groupby([*why, "n_pairs", "example"], sort=False)["score"]
    table = together.agg(", ".join).rename("scores").reset_index()
    table = table.sort_values("n_pairs", ascending=False, kind="stable")

    n_missing = int(scores.values.isna().to_numpy().sum())
    n_unscored = int(scores.values.isna().all(axis=1).sum())
    findings = []
    if n_missing:
        unscored = f", and {count(n_unscored, 'pair')} had none at all" if n_unscored else ""
        commonest = gaps.loc[gaps["score"].isin(scores.methods), "reason"].mode()[0]
        findings.append(
            f"{n_missing:,} of {scores.values.size:,} scores are missing{unscored}. "
            f"The commonest reason: {commonest.rstrip('.')}."
        )
    if failed := list(gaps.loc[gaps["status"] == "error", "score"].unique()):
        findings.append(f"Raised an error on some pairs: {', '.join(failed)}.")
    caption = "A score that is undefined for a pair is left empty; no number is put in its place."
    return Section(
        "Missing scores",
        caption if len(table) else "No score is missing.",
        tables=[Table("missing_scores", table, "Each reason, with one pair that it applies to.")],
        findings=findings,
    )
