"""Slow, obvious versions of the published methods, on dense arrays."""

import itertools
import math

import numpy as np
from scipy import ndimage, stats


def hicrep(x, y, h, last):
    n = len(x)

    def smooth(counts):
        kept = np.tril(np.triu(counts, 1), last)
        return np.array(
            [
                [
                    kept[max(i - h, 0) : i + h + 1, max(j - h, 0) : j + h + 1].mean()
                    for j in range(n)
                ]
                for i in range(n)
            ]
        )

    x, y, found = smooth(x), smooth(y), []
    for d in range(1, min(last, n - 1) + 1):
        a, b = x.diagonal(d), y.diagonal(d)
        used = (a != 0) | (b != 0)
        if used.sum() < 2 or np.ptp(a) == np.ptp(b) == 0 or np.ptp([a[used], b[used]]) == 0:
            continue
        flat = min(np.ptp(a[used]), np.ptp(b[used])) < 1e-13
        found.append((0 if flat else np.corrcoef(a[used], b[used])[0, 1], used.sum() + 1))
    r, weights = np.transpose(found)
    return 1 - np.average(r, weights=weights)


def walk_differences(x, y, steps):
    def walk(counts):
        counts = counts - np.diag(counts.diagonal())
        r = np.where(counts.any(axis=1), counts.sum(axis=1), 1)
        s = counts / np.sqrt(np.outer(r, r))
        p = s / np.where(s.any(axis=1), s.sum(axis=1), 1)[:, None]
        return np.linalg.matrix_power(p, steps)

    return np.abs(walk(x) - walk(y)).sum(axis=1)


def spector(x, y, k):
    alone = [(m.diagonal() > 0) & ((m > 0).sum(axis=1) == 1) for m in (x, y)]
    kept = (x + y).any(axis=1) & ~alone[0] & ~alone[1]
    lists = []
    for counts in x[kept][:, kept], y[kept][:, kept]:
        r, full = counts.sum(axis=1), counts.any(axis=1)
        vectors = np.zeros((k, len(r)))
        matrix = counts[full][:, full] / np.sqrt(np.outer(r[full], r[full]))
        vectors[:, full] = np.linalg.eigh(matrix)[1].T[::-1][:k]
        lists.append([v for v in vectors if 1 / np.sum(v**4) > 5])
    gaps = [min(np.linalg.norm(u - v), np.linalg.norm(u + v)) for u, v in zip(*lists, strict=False)]
    return 1 - abs(1 - np.mean(gaps) / np.sqrt(2))


def entropy(correlations):
    values = np.linalg.eigvalsh(correlations / len(correlations))
    values = values[values > 2.2e-16]
    return -np.sum(values * np.log(values))


def block_entropy(counts):
    logs = np.log(np.where(counts > 0, counts, np.nan))
    kept = (np.nan_to_num(logs) != 0).any(axis=1)
    if not kept.any():
        return np.nan
    logs = logs[kept][:, kept]
    logs = np.where(np.isnan(logs), np.nanmin(logs), logs)
    varies = np.ptp(logs, axis=0) > 0
    if not varies.any():
        return np.nan
    correlations = np.eye(len(logs))
    correlations[np.ix_(varies, varies)] = np.corrcoef(logs[varies])
    return entropy(correlations)


def hic1dmetrics(x, w):
    """One map's insulation, contrast, separation and distal-to-local tracks."""
    sums = np.zeros((len(x), 7))
    for i in range(w, len(x) - w):
        before, after, above = slice(i - w, i), slice(i + 1, i + w + 1), np.triu_indices(w, 1)
        sums[i, :3] = (
            x[before, before][above].sum(),
            x[after, after][above].sum(),
            x[before, after].sum(),
        )
        sums[i, 3:5] = x[i, before].sum(), x[i, after].sum()
        sums[i, 5:] = np.nansum(x[i, : i - w]), np.nansum(x[i, i + w + 1 :])
    a, b, c, left, right, far_left, far_right = np.where(sums == 0, np.nan, sums).T
    return np.array(
        [
            np.log(1 + c / np.nanmean(c)),
            np.log(1 + a + b) - np.log(1 + c),
            c / (c + np.minimum(a, b)),
            np.log(far_left + far_right) - np.log(left + right),
        ]
    )


def row_correlation(a, b):
    if np.median(np.nan_to_num(a)) == 0 or np.median(np.nan_to_num(b)) == 0:
        return np.nan
    present = ~np.isnan(a + b)
    return np.corrcoef(np.log1p(a[present]), np.log1p(b[present]))[0, 1]


def knots(d, span):
    x, margin = [None, *sorted(d)], 0.005 * np.ptp(d)

    def split(low, high, left, right):
        if high - low + 1 <= math.floor(len(d) * span / 5):
            return []
        m = (low + high) // 2
        for turn in itertools.count():
            c = m + (turn + 1) // 2 if turn % 2 else m - turn // 2
            if c >= high or c < low:
                break
            if x[c] != x[c + 1]:
                m = c
                break
        if x[m] in (left, right):
            return []
        return [*split(low, m, left, x[m]), x[m], *split(m + 1, high, x[m], right)]

    left, right = min(d) - margin, max(d) + margin
    return [left, *split(1, len(d), left, right), right]


def line_at(v, d, y, span):
    """The value and the slope of the local line at a knot."""
    radius = np.sort(np.abs(d - v))[math.floor(len(d) * span + 1e-5) - 1]
    weights = np.clip(1 - (np.abs(d - v) / radius) ** 3, 0, None) ** 3
    return np.polyfit(d - v, y, 1, w=np.sqrt(weights))[::-1]


def hiccompare(x, y, trend):
    """Rows, columns, z and q of the calls, given the loess curve."""
    i, j = np.nonzero(np.triu((x > 0) & (y > 0)))
    a, b, d = x[i, j], y[i, j] * x[i, j].sum() / y[i, j].sum(), j - i
    residuals, a, b = np.log2(b / a) - trend[d], a * 2 ** (trend[d] / 2), b * 2 ** (-trend[d] / 2)
    tested = (a >= 1) & (b >= 1) & ((a + b) / 2 >= np.ceil(np.percentile((a + b) / 2, 10)))
    distances = np.unique(d)
    groups = np.minimum(d, distances[math.ceil(0.85 * len(distances))])[tested]
    z = stats.zscore(residuals[tested], ddof=1)
    q = 2 * stats.norm.cdf(-np.abs(z))
    for group in np.unique(groups):
        q[groups == group] = stats.false_discovery_control(q[groups == group])
    return np.array([i[tested], j[tested], z, q])[:, q < 0.05]


def selfish_steps(x, y):
    def standardised(values):
        z = np.zeros(values.shape)
        for d in range(3, len(values)):
            line, i = values.diagonal(d), np.arange(len(values) - d)
            mean, sd = (line[line > 0].mean(), line[line > 0].std()) if line.any() else (0, 0)
            z[i, i + d] = np.where(line == mean, -mean, line - mean) / (sd or 1)
        return z

    difference = standardised(y) - standardised(x)
    sigmas = 1.6 * 2 ** (np.arange(1, 13) / 10)
    return np.diff([ndimage.gaussian_filter(difference, sigma) for sigma in sigmas], axis=0)


def selfish(x, y):
    """Rows, columns, q and sigma of the calls, and the number of candidates."""
    tested = (x > 0) & (y > 0)
    phi = stats.norm.cdf(stats.zscore(selfish_steps(x, y)[:, tested], axis=1))
    p = 2 * np.minimum(phi, 1 - phi)
    q, sigmas = (
        stats.false_discovery_control(p.min(axis=0)),
        1.6 * 2 ** (p.argmin(axis=0) / 10 + 0.2),
    )
    padded, calls = np.pad(tested, (0, 8)), []
    for i, j, each_q, sigma in zip(*np.nonzero(tested), q, sigmas, strict=True):
        c = math.ceil(sigma)
        if each_q < 0.05 and min(i, j) >= 2 * c:
            near, wide = (padded[i - r : i + r + 1, j - r : j + r + 1].mean() for r in (c, 2 * c))
            if near >= 0.7 and wide >= 0.6:
                calls.append((i, j, each_q, sigma))
    return np.transpose(calls), np.sum(q < 0.05)


def corner_scores(x):
    """The score, min(-su, sl) and the variance of each span, at [a, b]."""
    n = len(x)
    h = np.zeros((n, n))
    for i in range(n):
        for d in range(7, min(i - 7, n - i - 7) + 1):
            if x[i, i - d] + x[i, i + d]:
                h[i, i + d] = (x[i, i - d] - x[i, i + d]) / (x[i, i - d] + x[i, i + d])
    f = np.stack([h, np.sign(h), h**2, np.ones((n, n))], axis=-1)
    upper, lower = np.zeros((2, n, n, 4))
    for a, k in itertools.combinations(range(n), 2):
        mid = a + (k - a + 1) // 2
        upper[a, k:] += f[a:mid, k].sum(axis=0)
        lower[a, k:] += f[k, k : 2 * k - a + 1].sum(axis=0) - f[mid : k + 1, k].sum(axis=0)
    (u, su, u2, _), (low, sl, l2, _) = (
        np.moveaxis(sums / np.where(sums[..., 3:] == 0, 1, sums[..., 3:]), -1, 0)
        for sums in (upper, lower)
    )
    variance = u2 - u**2 + l2 - low**2
    score = (low - u) / np.max(low - u) + (sl - su) / np.max(sl - su) - variance / variance.max()
    return score, np.minimum(-su, sl), variance


def dchic_components(x):
    distance = np.abs(np.subtract.outer(range(len(x)), range(len(x))))
    ratios = x / np.array([x.diagonal(d).mean() or 1 for d in range(len(x))])[distance]
    kept = ratios.sum(axis=1) >= 3
    first = np.corrcoef(ratios[kept]).round(5)
    vectors = np.linalg.eigh(np.corrcoef(first).round(5))[1][:, [-1, -2]]
    components = np.full((2, len(x)), np.nan)
    components[:, kept] = (stats.zscore(first, ddof=1) @ vectors).T
    return components
