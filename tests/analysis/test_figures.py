"""Which pairs are shown, and that figures stay legible on awkward runs."""

import io
import itertools

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from PIL import Image
from skimage.color import rgb2lab

from contactbench.analysis import views
from contactbench.analysis.figures import style
from contactbench.analysis.figures.distributions import histograms
from contactbench.analysis.figures.page import Page
from contactbench.analysis.figures.palette import method_colours
from contactbench.analysis.figures.rendering import as_webp, footer_line, render
from contactbench.analysis.report import contents
from contactbench.analysis.report import page as report
from contactbench.analysis.report.results import Results
from contactbench.analysis.report.sections import Plot, Section
from contactbench.analysis.selection import cluster_pairs, select
from contactbench.analysis.statistics.paper import paper_section
from contactbench.analysis.statistics.tables import statistics
from contactbench.scoring.kernels.tracks import centred_triangles, triangle_track
from tests.analysis import made_up

# Machado et al. (2009), at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def results_of(rows, **provenance):
    scores = made_up.scores(rows)
    selections = select(scores)
    reference, perturbed = made_up.map_pair(48, 0)
    view = views.View(reference, perturbed - reference)
    kept = {key: view for selection in selections for key in selection.wanted()}
    return Results(scores, statistics(scores), selections, kept, provenance)


def plots(results):
    return {plot.name: plot for each in contents.sections(results) for plot in each.figures}


@pytest.mark.parametrize("vision", VISION)
def test_thirty_methods_have_colours_that_can_be_told_apart(vision):
    methods = [*made_up.METHODS, *map(str, range(26))]
    linear = to_rgba_array(list(method_colours(methods, {}).values()))[:, :3] ** 2.2
    seen = rgb2lab(np.clip(linear @ np.transpose(VISION[vision]), 0, 1) ** (1 / 2.2))
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(seen, 2)) > 8


def test_labels_of_thirty_methods_stay_on_the_page_and_apart():
    methods = [*made_up.METHODS, *(f"a_method_with_quite_a_long_name_{k}" for k in range(26))]
    for name, plot in plots(results_of(made_up.table(30, methods))).items():
        with mpl.rc_context(style.THEME):
            figure = plot.draw().finish("footer")
            renderer = FigureCanvasAgg(figure).get_renderer()
            texts = [text for ax in figure.axes for text in ax.texts if len(text.get_text()) > 4]
            boxes = np.array([text.get_window_extent(renderer).extents for text in texts])
        assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= figure.bbox.max).all(), name
        overlaps = (boxes[:, None, :2] + 1 < boxes[None, :, 2:]).all(axis=2)
        assert not [(texts[a], texts[b]) for a, b in np.argwhere(np.triu(overlaps & overlaps.T, 1))]


@pytest.mark.parametrize(
    ("rows", "expected", "absent"),
    [
        (made_up.table(1), "examples", "concordance"),
        (made_up.table(5, kinds=["window"]).assign(chrom="", bin_bp=0), "pca", "normalised_means"),
        (made_up.table(9).assign(mse=0.0, scc=np.nan, spearman=0.5), "concordance", "pca"),
        (made_up.table(9, methods=["kind_"]), "distributions", "mse_vs_correlation"),
    ],
    ids=["one pair", "no deletions or coordinates", "constant and missing", "one method"],
)
@pytest.mark.filterwarnings("error")
def test_small_and_degenerate_runs_draw_what_they_allow(rows, expected, absent):
    drawn = plots(results_of(rows))
    assert expected in drawn and absent not in drawn
    with mpl.rc_context(style.THEME):
        assert all(plot.draw().figure.axes and len(plot.source) for plot in drawn.values())


def test_a_dollar_is_not_mathematics_and_the_users_settings_are_kept():
    def draw():
        return Page(6, 1, r"$\notacommand{$")

    with mpl.rc_context({"text.usetex": True, "font.size": 31}):
        rendered = render(draw, footer_line({"model": "$a", "genome": "b$"}))
        assert mpl.rcParams["font.size"] == 31
    assert b"/FontFile2" in rendered.pdf and b"/Type3" not in rendered.pdf
    assert Image.open(io.BytesIO(rendered.png)).size == rendered.size_px


def test_the_pairs_shown_are_the_extremes():
    rows = made_up.table(60, kinds=["window"])
    rows.loc[0, made_up.METHODS] = 100
    rows.loc[1, made_up.METHODS] = 0
    rows.loc[2, ["mse", "spearman"]] = [1e-9, 99]
    rows.loc[3, ["mse", "spearman"]] = [99, 1e-9]
    (selection,) = select(made_up.scores(rows))
    corners = {"both high": 0, "both low": 1, "higher by correlation": 2, "higher by MSE": 3}
    assert selection.extremes == {"pooled": corners}
    assert (selection.examples["large change"], selection.examples["minimal change"]) == (0, 1)
    assert selection.top_by_method["mse"] == list(rows["mse"].nlargest(3).index)


def test_clusters_find_planted_groups_beyond_the_sample():
    rng, rows = np.random.default_rng(0), made_up.labels(2400, kinds=["window"])
    planted = np.arange(2400) % 6
    rows[list("abcdef")] = (1 + 50 * np.eye(6)[planted]) * rng.lognormal(0, 0.1, (2400, 6))
    clusters = cluster_pairs(made_up.scores(rows))
    assert len(set(zip(planted, clusters.of_pair, strict=True))) == clusters.of_pair.nunique() == 6
    assert list(clusters.of_pair[clusters.typical.values()]) == [1, 2, 3, 4, 5, 6]


def test_histograms_count_every_score_once():
    rows = made_up.table(90).assign(wide=[0, 0, *np.geomspace(1e-9, 1, 88)], flat=2.0)
    scores = made_up.scores(rows.assign(scc=rows["scc"].mask(rows.index < 7)))
    table = histograms(scores, scores.groups)
    assert table.groupby("method")["n_pairs"].sum().to_dict() == scores.values.count().to_dict()
    assert table.query("method == 'wide' and `from` == 0")["n_pairs"].sum() == 2


@given(st.integers(8, 70))
def test_the_drawn_triangles_are_means_of_centred_spans(n_bins):
    contacts = made_up.map_pair(n_bins, 0)[0].astype(float)
    track = triangle_track(contacts)
    drawn, width = centred_triangles(track), max(3, n_bins // 8)
    for a in range(1, n_bins - width - 1):
        span = contacts[a : a + width + 1, a : a + width + 1]
        assert drawn[a + width // 2] == pytest.approx(span[np.triu_indices(width + 1, 1)].mean())


def test_coarsening_averages_what_is_present():
    contacts = np.arange(16.0).reshape(4, 4)
    contacts[0, 0] = contacts[2:, 2:] = np.nan
    coarse = views.View(contacts, contacts).coarsened(2).reference
    np.testing.assert_allclose(coarse, [[10 / 3, 4.5], [10.5, np.nan]])


def test_the_paper_is_set_beside_akita_alone_and_disagreements_are_named():
    rows = made_up.table(150)
    rows["scc"] = rows["spearman"] * 2
    rows["mse"] *= 0.0033 / rows.query("kind == 'random_deletion'")["mse"].mean()
    assert paper_section(results_of(rows, model="extrusion model")) is None
    table = paper_section(results_of(rows, model="Akita")).tables[0].rows.set_index("result")
    assert table.at["top-5% overlap, scc with spearman", "agrees"] == "no, higher"
    assert table.at["mean mse of random deletions", "agrees"] == "yes"
    own = rows.query("kind == 'ctcf_deletion'")
    fit = table.loc["r² of mse with spearman, ctcf_deletion"]
    assert fit["this_run"] == pytest.approx(own["mse"].corr(own["spearman"]) ** 2)
    assert fit["this_run_low"] < fit["this_run"] < fit["this_run_high"]


def test_a_report_with_too_many_pictures_shrinks_them():
    noise = np.random.default_rng(0).integers(256, size=(900, 900, 3), dtype=np.uint8)
    picture = as_webp(Image.fromarray(noise))
    names = [str(k) for k in range(16_000_000 // len(picture))]
    section = Section("Many", "", [Plot(name, None, pd.DataFrame()) for name in names])
    previews = dict.fromkeys(names, (picture, (900, 900)))
    page = report.report(made_up.scores(made_up.table(3)), {}, [section], previews)
    assert page.count("data:image/webp") == len(names) and len(page) < 15e6
