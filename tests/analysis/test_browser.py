import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from contactbench.analysis import browser


def windows(spans):
    table = pd.DataFrame(spans, columns=["first", "n_bins"])
    ends = 10 * (table["first"] + table["n_bins"])
    return table.assign(
        chrom="1", bin_bp=10, map_start=10 * table["first"], window_end=ends, reason=""
    )


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), min_size=1, max_size=6))
def test_each_covered_bin_is_reported_once_by_the_nearest_window(spans):
    table = windows(spans).assign(score=range(len(spans)))
    reported = []
    for line in browser.window_bedgraphs(table, ["score"])["score"].splitlines():
        _, start, end, row = map(int, line.split("\t"))
        for k in range(start // 10, end // 10):
            distances = [abs(k - a - (n - 1) / 2) if a <= k < a + n else np.inf for a, n in spans]
            assert distances[row] == min(distances)
            reported.append(k)
    assert reported == sorted({k for a, n in spans for k in range(a, a + n)})


def test_a_shared_loop_is_listed_once_where_the_perturbed_map_has_it():
    (window,) = browser.share_out_bins(windows([(0, 9)]))
    calls = np.array([[0, 1, 5, 0], [0, 3, 8, 1], [1, 2, 5, 0], [1, 0, 7, 1]])
    texts = dict(browser.detail_texts(window, [("dots", "loops", calls)]))
    assert texts["dots.bedpe"].splitlines() == [
        "1\t0\t10\t1\t70\t80\tgained",
        "1\t20\t30\t1\t50\t60\tshared",
        "1\t30\t40\t1\t80\t90\tlost",
    ]


def test_tiles_get_a_track_for_each_cell_type_without_missing_scores():
    tiles = pd.DataFrame({"tile_start": [12_345_678, 20], "tile_end": [12_345_688, 30]})
    table = pd.concat(
        [tiles.assign(cell_type="a", mse=[0.5, np.nan]), tiles.assign(cell_type="b", mse=np.nan)]
    )
    found = browser.tile_bedgraphs(table.assign(chrom="1"), ["mse"])
    assert found == {"mse.a": "1\t12345678\t12345688\t0.5\n", "mse.b": ""}
