"""The results of CHESS's experiments, and the paper's claims held against them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from contactbench.significance import NullTally, z_scores

CONDITION = ["bins", "depth", "noise", "factor", "query_noise", "transform"]
# The depths that the claims speak of, in reads per Mb.
DEEP, SHALLOW, SHALLOW_MOUSE = 1_500_000, 100_000, 60_000

# A partner "ranks first" if, on average, at most this share of decoys score as well,
RANKS_FIRST_P = 0.05
# and does "no better than chance" (0.5) from here up.
CHANCE_P = 0.35


def rank_partners(
    partners: NDArray[np.float64], decoys: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """p and z of each partner's similarity in its row of (references, decoys), leaving out NaN.

    As in the paper, p is the share of decoys that do as well, and z is among partner and decoys.
    """
    p, z = np.full((2, len(partners)), np.nan)
    for row in np.flatnonzero(~np.isnan(partners)):
        tally = NullTally(partners[row], tie=0).add(decoys[row])
        if tally.count:
            p[row] = tally.n_as_high / tally.count
            z[row] = z_scores(np.r_[partners[row], decoys[row]])[0]
    return p, z


def trial_table(
    similarities: Mapping[str, tuple[NDArray[np.float64], NDArray[np.float64]]],
    unrelated: NDArray[np.bool_],
    depths: NDArray[np.float64],
    labels: Mapping[str, object],
) -> pd.DataFrame:
    """A row for each scorer and reference of one condition, which `labels` describe.

    Each scorer has its similarities with the partners and with the decoys. A decoy counts only
    where the (references, decoys) mask `unrelated` is true. `depths` are in reads per Mb.
    """
    tables = []
    for scorer, (with_partner, with_decoys) in similarities.items():
        rivals = np.where(unrelated, with_decoys, np.nan)
        p, z = rank_partners(with_partner, rivals)
        results = {"reference": range(len(p)), "depth_reached": depths, "similarity": with_partner}
        results |= {"decoy_sd": pd.DataFrame(rivals).std(axis=1, ddof=0), "p": p, "z": z}
        tables.append(pd.DataFrame({"scorer": scorer, **labels, **results}))
    return pd.concat(tables)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials' means and sd, in a row for each scorer and condition."""
    groups = trials.groupby(["scorer", *CONDITION, "query_bins", "window_bp"], sort=False)
    moments = {
        f"{x}_{name}": (x, how) for x in "pz" for name, how in (("mean", "mean"), ("sd", "std"))
    }
    return groups.agg(
        n=("p", "count"),
        depth_reached=("depth_reached", "mean"),
        similarity=("similarity", "mean"),
        decoy_sd=("decoy_sd", "mean"),
        **moments,
    ).reset_index()


class Finding(NamedTuple):
    """Whether the claim held in each case that bears on it, and the figures."""

    claim: str
    held: list[bool]
    evidence: str

    @property
    def verdict(self) -> str:
        """Whether it held in all, some or none of those cases."""
        if not self.held:
            return "not tested"
        return "seen" if all(self.held) else "partly seen" if any(self.held) else "not seen"


def check_claims(
    trials: pd.DataFrame, is_measured: bool, extra: dict[str, list[Finding]]
) -> pd.DataFrame:
    """A verdict for each scorer and claim. `extra` has each scorer's findings from elsewhere."""
    rows = [
        (scorer, finding.claim, finding.verdict, finding.evidence)
        for scorer, some in trials.groupby("scorer", sort=False)
        for finding in (*_findings(some, is_measured), *extra.get(scorer, ()))
    ]
    return pd.DataFrame(rows, columns=["scorer", "claim", "verdict", "evidence"])


def formula_findings(self_score_error: float, mean_term: float) -> list[Finding]:
    """The claims about ssim itself, from its error on identical maps and its factor for means."""
    return [
        Finding(
            "A map against itself scores 1 at any width",
            [self_score_error < 1e-9],
            f"within {self_score_error:.1g}",
        ),
        Finding(
            "At the largest width the mean term of ssim hardly matters",
            [mean_term > 0.99],
            f"it is {mean_term:.4f} between a reference and a decoy, as every O/E map has mean 1",
        ),
    ]


def _listing(rows: pd.DataFrame, value: str, case: str) -> str:
    """The column `value` as text, with each row named by the format string `case`."""
    cases = [f"{row[value]:.3g} at {case.format(**row)}" for row in rows.to_dict("records")]
    return f"mean {value.removesuffix('_mean')}: {'; '.join(cases)}" if cases else ""


def _ranks_first(claim: str, rows: pd.DataFrame, case: str) -> Finding:
    return Finding(
        claim, (rows["p_mean"] <= RANKS_FIRST_P).tolist(), _listing(rows, "p_mean", case)
    )


def _findings(trials: pd.DataFrame, is_measured: bool) -> Iterator[Finding]:
    """Each of the paper's claims, held against one scorer's trials."""
    every = summarise(trials[trials["p"].notna()])
    plain = every.query("transform == 'oe' and query_noise == 0")
    same_size = plain.query("factor == 1")
    deep = same_size[same_size["depth"] >= DEEP]
    deep = deep[deep.groupby(["bins", "depth"])["noise"].transform("size") > 1].sort_values("noise")
    at_noise, at_size = "{noise:.0%} noise", "{query_bins} of {bins} bins"

    reaches_90 = deep[deep["noise"].between(0, 0.9) & (deep["noise"] >= 0.9).any()]
    yield _ranks_first(
        "At 1.5 M reads/Mb the partner ranks first up to 90% noise", reaches_90, at_noise
    )
    yield _uniform(trials.query("noise == 1 and transform == 'oe'").dropna(subset="p"))
    yield _z_rises(deep[deep["depth"] == deep["depth"].max()])
    yield _ranks_first(
        "Shallower maps tolerate 60 to 80% noise",
        same_size[(same_size["depth"] < DEEP) & same_size["noise"].between(0.6, 0.8)],
        "{depth:,}/Mb, " + at_noise,
    )
    small = plain.query("bins >= 60 and factor < 0.5")
    under_half = small.query("factor >= 0.4")
    yield _ranks_first(
        "With a reference of 60 bins or more, a query under half its size ranks first",
        under_half[(under_half["depth"] >= DEEP) & (under_half["noise"] == 0)],
        at_size,
    )
    yield _ranks_first(
        "That holds at 100 k reads/Mb with 25% noise",
        under_half[(under_half["depth"] == SHALLOW) & (under_half["noise"] == 0.25)],
        at_size,
    )
    tiny = plain[(plain["query_bins"] < 30) & (plain["depth"] >= DEEP) & (plain["noise"] == 0)]
    yield Finding(
        "Queries under 30 bins do no better than chance",
        (tiny["p_mean"] >= CHANCE_P).tolist(),
        _listing(tiny, "p_mean", at_size),
    )
    yield _needs_oe(every)
    large = same_size[(same_size["window_bp"] > 2_500_000) & is_measured]
    yield _ranks_first(
        "On real maps, windows over 2.5 Mb are matched at 0.06 M reads/Mb and 80% noise",
        large[(large["depth"] == SHALLOW_MOUSE) & (large["noise"] == 0.8)],
        "{window_bp:,} bp",
    )


def _uniform(trials: pd.DataFrame) -> Finding:
    tests = [(p.mean(), stats.kstest(p, "uniform").pvalue) for _, p in trials.groupby("depth")["p"]]
    evidence = "; ".join(f"mean p {mean:.2f} (Kolmogorov-Smirnov p {ks:.2g})" for mean, ks in tests)
    return Finding("At 100% noise p is uniform", [bool(ks > 0.01) for _, ks in tests], evidence)


def _z_rises(curve: pd.DataFrame) -> Finding:
    claim = "z first rises with noise, as the decoys' scores bunch together"
    curve = curve.dropna(subset="z_mean")
    if len(curve) < 2 or curve["noise"].iloc[0] > 0 or curve["noise"].iloc[1] > 0.6:
        return Finding(claim, [], "")
    clean, peak = curve.iloc[0], curve.loc[curve["z_mean"].iloc[1:].idxmax()]
    held = peak["z_mean"] > clean["z_mean"] and peak["decoy_sd"] < clean["decoy_sd"]
    spread = (
        f"decoy sd {clean['decoy_sd']:.2g} at 0%, {peak['decoy_sd']:.2g} at {peak['noise']:.0%}"
    )
    return Finding(claim, [bool(held)], f"{_listing(curve, 'z_mean', '{noise:.0%}')}; {spread}")


def _needs_oe(every: pd.DataFrame) -> Finding:
    unequal = every.query("query_noise > 0 or factor < 1")
    both = unequal.query("transform == 'balanced'").merge(
        unequal.query("transform == 'oe'"), on=CONDITION[:-1], suffixes=("", "_oe")
    )
    evidence = "; ".join(
        f"mean p {row.p_mean:.3g} without and {row.p_mean_oe:.3g} with, at factor {row.factor:g} "
        f"and {row.query_noise:.0%} more noise in the query"
        for row in both.itertuples()
    )
    held = (both["p_mean"] > both["p_mean_oe"] + RANKS_FIRST_P).tolist()
    return Finding("Without O/E, results are sensitive to unequal noise and size", held, evidence)
