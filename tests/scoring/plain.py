"""Every score the slow, obvious way, in NumPy, SciPy and scikit-image.

The tests hold the fast versions to these, and the benchmarks time them as the baseline.
"""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, stats
from skimage.metrics import structural_similarity
from skimage.transform import resize


def both(x, y):
    present = ~(np.isnan(x) | np.isnan(y))
    return x[present], y[present]


def mse(x, y):
    x, y = both(x, y)
    return np.mean((x - y) ** 2)


def correlation(x, y, statistic=stats.spearmanr):
    x, y = both(x, y)
    if len(x) < 2 or any(np.ptp(v) == 0 or np.ptp(v) < 1e-12 * np.abs(v).max() for v in (x, y)):
        return np.nan
    return statistic(x, y).statistic


def ssim(x, y, data_range=None, width=7):
    if len(x) < width or np.isnan(x).all():
        return np.nan
    x, y = np.nan_to_num(x), np.nan_to_num(y)
    data_range = data_range or np.ptp(x)
    return (
        structural_similarity(x, y, win_size=width, data_range=data_range) if data_range else np.nan
    )


def scc(x, y):
    correlations, weights, any_varies = [], [], False
    for d in range(1, len(x)):
        a, b = both(np.diagonal(x, d), np.diagonal(y, d))
        used = (a != 0) | (b != 0)
        a, b = a[used], b[used]
        if len(a) >= 2 and max(np.ptp(a), np.ptp(b)) >= 1e-12:
            varies = min(np.ptp(a), np.ptp(b)) >= 1e-12
            correlations.append(np.corrcoef(a, b)[0, 1] if varies else 0)
            weights.append(len(a) + 1)
            any_varies |= varies
    return np.average(correlations, weights=weights) if any_varies else np.nan


def resized(m, n_bins):
    return resize(m, (n_bins, n_bins), anti_aliasing=False) if n_bins else m


def insulation(m, w=10):
    track = np.full(len(m), np.nan)
    for i in range(w + 1, len(m) - w):
        square = np.exp(m[i - w - 1 : i - 1, i + 1 : i + w + 1])
        present = square[~np.isnan(square)]  # nanmean would round equal sets of pixels differently
        track[i] = np.log2(present.mean()) if present.size else np.nan
    return track


def imbalance(a, b):
    e = (a + b) / 2
    return np.sign(b - a) * ((a - e) ** 2 + (b - e) ** 2) / e


def directionality(m, w=20, ends=None):
    n = len(m)
    ends = n // 10 if ends is None else ends
    s = np.pad(np.nansum(m, axis=0), w, mode="edge")
    track = np.array([imbalance(s[i : i + w].sum(), s[i + w : i + 2 * w].sum()) for i in range(n)])
    track[(np.arange(n) < ends) | (np.arange(n) >= n - ends)] = 0
    return track


def dixon(m, w=20):
    track = np.full(len(m), np.nan)
    for i in range(w, len(m) - w):
        before, after = m[i, i - w : i][::-1], m[i, i + 1 : i + w + 1]
        track[i] = imbalance(np.nansum(np.exp(before)), np.nansum(np.exp(after)))
    return track


def eigenvector(m):
    if not np.nanmax(m) > np.nanmin(m):
        return np.zeros(len(m))
    centred = np.nan_to_num(m) - np.nan_to_num(m).mean(axis=0)
    component = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1]
    return (centred * component).sum(axis=1)


def decay(m):
    return np.array([np.nanmedian(np.diagonal(m, d)) for d in range(len(m))])


def _triangle_pixels(m):
    i, j = np.indices(m.shape)
    return np.where((i < j) & (i <= len(m) - 3) & (j >= 2), m, np.nan)


def triangle_by_definition(m):
    m, n = _triangle_pixels(m), len(m)
    spans = [(a, b) for a in range(n) for b in range(a + 3, n)]
    return np.array([np.nanmean(m[a : b + 1, a : b + 1]) for a, b in spans])


def triangle(m):
    """By cumulative sums, since the definition takes seconds for one Akita map."""
    m = _triangle_pixels(m)
    sums, counts = (v.cumsum(1)[::-1].cumsum(0)[::-1] for v in (np.nan_to_num(m), ~np.isnan(m)))
    return (sums / counts)[np.triu_indices(len(m), 3)]


def boundaries(m, w=5, threshold=0.2):
    track = -insulation(m, w)
    bins = np.flatnonzero(~np.isnan(track))
    x, called = track[bins], {}
    inner = range(1, len(x) - 1)
    dips = [x[k] for k in inner if x[k] < min(x[k - 1], x[k + 1])]
    for k in inner:
        if x[k] > max(x[k - 1], x[k + 1]):
            sides = [side for side in (x[k::-1], x[k:]) if side.max() > x[k]]
            drops = [x[k] - side[: np.argmax(side > x[k])].min() for side in sides]
            prominence = min(drops or [x[k] - min(dips or x)])
            if prominence >= threshold:
                called[bins[k]] = prominence
    return called


def tads(x, y, w=5, threshold=0.2, radius=5):
    before, after = boundaries(x, w, threshold), boundaries(y, w, threshold)
    if not before and not after:
        return 1 if np.sum(~np.isnan(insulation(x, w))) >= 3 else np.nan
    matched = sum(any(abs(a - b) < radius for b in before) for a in after)
    return matched / max(len(before), len(after))


def _loop_positions(m, w):
    i, j = np.indices(m.shape)
    return (j - i > 2 * w) & (i >= w) & (j < len(m) - w)


def loop_calls(m, p=2, w=5, thresholds=(1.1, 1.1, 1.1)):
    x, called = np.nan_to_num(np.exp(m)), []
    row, column = np.mgrid[-w : w + 1, -w : w + 1]
    centre = (abs(row) <= p) & (abs(column) <= p)
    backgrounds = [
        (~centre, thresholds[0]),
        ((row >= 1) & (column <= -1) & ~((row <= p) & (column >= -p)), thresholds[1]),
        ((abs(column) <= 1) & (abs(row) > p), thresholds[2]),
        ((abs(row) <= 1) & (abs(column) > p), thresholds[2]),
    ]
    for i, j in np.argwhere(_loop_positions(m, w) & (x == ndimage.maximum_filter(x, 2 * w + 1))):
        window = x[i - w : i + w + 1, j - w : j + w + 1]
        if all(window[centre].mean() / window[area].mean() > least for area, least in backgrounds):
            called.append([i, j])
    return called


def loops(x, y, p=2, w=5, radius=5):
    before, after = loop_calls(x, p, w), loop_calls(y, p, w)
    if not before and not after:
        return np.nan if np.isnan(x[_loop_positions(x, w)]).all() else 1
    near = [any(max(abs(i - k), abs(j - m)) <= radius for k, m in before) for i, j in after]
    return sum(near) / max(len(before), len(after))


def chess_windows(x, y):
    missing = np.isnan(x) | np.isnan(y)
    x, y = (np.where(missing, 1, np.exp(m.astype(float))) for m in (x, y))
    lost_x, lost_y = (x == 1).all(axis=0), (y == 1).all(axis=0)
    if len(x) < 20 or max(lost_x.mean(), lost_y.mean()) > 0.1:
        return None
    kept = np.ix_(~(lost_x | lost_y), ~(lost_x | lost_y))
    return x[kept], y[kept]


def chess_ssim(x, y):
    if (windows := chess_windows(x, y)) is None or np.ptp(windows) == 0:
        return np.nan
    x, y = windows
    return structural_similarity(x, y, win_size=len(x) - 1 + len(x) % 2, data_range=np.ptp(windows))


def chess_sn(x, y):
    if (windows := chess_windows(x, y)) is None:
        return np.nan
    around = sliding_window_view(np.pad(windows[0] - windows[1], 3, constant_values=np.nan), (7, 7))
    mean = np.nanmean(np.abs(np.nanmean(around, axis=(2, 3))) / np.nanvar(around, axis=(2, 3)))
    return mean if np.isfinite(mean) else np.nan


def all_scores(reference, perturbed, settings=None):
    missing = np.isnan(reference) | np.isnan(perturbed)
    x, y = (np.where(missing, np.nan, m.astype(float)) for m in (reference, perturbed))
    then = settings == "2023"
    with warnings.catch_warnings(action="ignore"):
        insulations = insulation(x), insulation(y)
        triangles = [triangle(resized(m, 224 * then)) for m in (x, y)]
        directions = [
            directionality(resized(m, 524), 19, 50) if then else directionality(m) for m in (x, y)
        ]
        return {
            "mse": mse(x, y),
            "spearman": 1 - correlation(x, y),
            "pearson": 1 - correlation(x, y, stats.pearsonr),
            "ssim": 1 - ssim(x, y, 2 * then),
            "scc": 1 - scc(x, y),
            "eigenvector_corr": 1 - abs(correlation(eigenvector(x), eigenvector(y))),
            "directionality_corr": 1 - correlation(*directions),
            "dixon_corr": 1 - correlation(dixon(x), dixon(y)),
            "insulation_corr": 1 - correlation(*insulations),
            "insulation_mse": mse(*insulations),
            "decay_corr": 1 - correlation(decay(x), decay(y)),
            "triangle_corr": 1 - correlation(*triangles),
            "triangle_mse": mse(*triangles),
            "loops": 1 - loops(x, y),
            "tads": 1 - tads(x, y),
            "chess_ssim": 1 - chess_ssim(x, y),
            "chess_sn": chess_sn(x, y),
        }
