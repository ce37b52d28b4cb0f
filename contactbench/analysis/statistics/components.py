"""Principal components of the standardised scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from contactbench.analysis.scores import rescaled, varies
from contactbench.analysis.statistics.agreement import FEWEST_PAIRS, Weighted
from contactbench.analysis.statistics.bootstrap import Blocks, Floats, Weights


@dataclass(frozen=True)
class Components:
    """One PCA as tables. `dropped` says why each method that is left out was."""

    variance: pd.DataFrame
    loadings: pd.DataFrame
    coordinates: pd.DataFrame  # indexed like the pairs that were used
    dropped: pd.DataFrame


def _usable(values: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The complete rows of the usable methods, and why each other method was dropped."""
    dropped = dict.fromkeys(values.columns[~varies(values)], "constant")
    dropped |= dict.fromkeys(values.columns[2 * values.count() < len(values)], "mostly missing")
    while True:
        kept = values.drop(columns=list(dropped))
        complete = kept.dropna()
        if len(kept.columns) < 2 or len(values) < FEWEST_PAIRS:
            reason = f"PCA needs 2 methods that vary over {FEWEST_PAIRS} pairs"
            return kept.iloc[:0, :0], dropped | dict.fromkeys(kept.columns, reason)
        if len(complete) < FEWEST_PAIRS:
            dropped[kept.count().idxmin()] = "shares too few pairs with the other methods"
        elif len(flat := kept.columns[~varies(complete)]):
            dropped[flat[0]] = "constant over the pairs that have every score"
        else:
            return complete, dropped


def _decompose(correlation: Floats) -> tuple[Floats, Floats]:
    """Shares of variance, largest first, and loadings [..., method, component]."""
    eigenvalues, vectors = np.linalg.eigh(correlation)
    return eigenvalues[..., ::-1].clip(0) / correlation.shape[-1], vectors[..., ::-1]


def principal_components(values: pd.DataFrame, blocks: Blocks) -> Components:
    """The PCA of scores (pair, method), with intervals from resampling the pairs' blocks."""
    complete, dropped = _usable(values)
    why = pd.DataFrame({"method": list(dropped), "reason": list(dropped.values())}, dtype=str)
    n_pairs, n_methods = complete.shape
    n = max(min(n_methods, n_pairs - 1), 0)
    names = [f"PC{k + 1}" for k in range(n)]
    standard = np.zeros((0, 0))
    estimate: Floats = np.zeros((1, 0))  # the first row is the variance; the rest, loadings
    low = high = estimate
    if n:
        safe = rescaled(complete)
        standard = ((safe - safe.mean()) / safe.std(ddof=0)).to_numpy()
        shares, loadings = _decompose(standard.T @ standard / n_pairs)
        # Rounding first keeps the sign from hanging on the last digit of two equal loadings.
        loadings *= np.sign(loadings[np.abs(loadings).round(12).argmax(axis=0), range(n_methods)])
        estimate = np.vstack([shares, loadings])[:, :n]
        weighted = Weighted(complete)

        def resampled(weights: Weights) -> Floats:
            correlation = weighted.pearson(weights)
            shares, vectors = _decompose(np.nan_to_num(correlation))
            vectors *= np.sign((vectors * loadings).sum(axis=1, keepdims=True))
            both = np.concatenate([shares[:, None], vectors], axis=1)[..., :n]
            both[np.isnan(correlation).any(axis=(1, 2))] = np.nan
            return both

        low, high = np.round(blocks[values.index.isin(complete.index)].interval(resampled), 4)
    variance = {
        "component": names,
        "n_pairs": n_pairs,
        "n_methods": n_methods,
        "variance_explained": estimate[0],
        "variance_explained_low": low[0],
        "variance_explained_high": high[0],
    }
    by_method = {
        "method": complete.columns.repeat(n),
        "component": names * n_methods,
        "n_pairs": n_pairs,
        "loading": estimate[1:].ravel(),
        "loading_low": low[1:].ravel(),
        "loading_high": high[1:].ravel(),
    }
    coordinates = pd.DataFrame((standard @ estimate[1:]).round(8), complete.index, names)
    return Components(pd.DataFrame(variance), pd.DataFrame(by_method), coordinates, why)
