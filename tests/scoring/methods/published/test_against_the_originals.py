"""The ten published tools' own outputs, at the tolerances of their specification."""

import numpy as np
import pandas as pd
import pytest

from contactbench.scoring.kernels.contacts import Contacts
from contactbench.scoring.methods.published import (
    arrowhead,
    dchic,
    ent3c,
    genomedisco,
    hic1dmetrics,
    hiccompare,
    hicrep,
    selfish,
    spector,
    tadcompare,
)
from tests.scoring.methods.published.inputs import SAMPLES, example_pair, measured

CHANGES = {
    "h1d_isc": hic1dmetrics.insulation_change,
    "h1d_cic": hic1dmetrics.contrast_change,
    "h1d_ssc": hic1dmetrics.separation_change,
    "h1d_dlr": hic1dmetrics.distal_to_local_change,
}
TOLERANCES = {
    **dict.fromkeys(["hicrep", "hicrep_h0"], 1e-6),
    **dict.fromkeys(["genomedisco", "genomedisco_thinned", "spector", "ent3c"], 1e-8),
    **dict.fromkeys([*CHANGES, "h1d_cd"], 2e-6),
    **dict.fromkeys(["tadcompare", "hiccompare", "selfish", "selfish_candidates"], 0),
    "arrowhead": 1e-9,
}


@pytest.fixture(params=SAMPLES)
def sample(request):
    return request.param


@pytest.fixture
def chromosome(data, sample):
    return measured(data, sample)


@pytest.fixture
def expected(data, sample):
    def read(name):
        table = pd.read_csv(data / f"more_scores/{name}.tsv", sep="\t")
        return table[table["sample"] == sample]

    return read


def assert_close(ours, theirs, tolerance, name=""):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=name)


def assert_scores_match(rows, table):
    for name, ours in pd.DataFrame(rows).items():
        assert_close(ours, table[name], TOLERANCES[name], name)


def by_window(score, result, regions):
    starts, stops = regions.first_bin, regions.first_bin + regions.bins
    return [score(result, start, stop) for start, stop in zip(starts, stops, strict=True)]


def window_scores(counts, balanced, last_diagonal=None, weights=None):
    correlations = hic1dmetrics.row_correlations(*balanced, weights)
    return {
        "hicrep": hicrep.disruption(*counts, last_diagonal=last_diagonal),
        "genomedisco": genomedisco.disruption(*counts),
        "spector": spector.disruption(*counts),
        "ent3c": ent3c.disruption(*counts),
        "h1d_cd": hic1dmetrics.correlation_disruption(correlations),
    } | {
        name: hic1dmetrics.change_disruption(change(*balanced, weights))
        for name, change in CHANGES.items()
    }


def test_window_scores_of_measured_regions(chromosome, expected):
    regions, rows = expected("regions"), []
    for region in regions.itertuples():
        window = slice(region.first_bin, region.first_bin + region.bins)
        if region.bins == len(chromosome.counts[0]):
            counts, balanced, weights = (
                chromosome.triangles,
                chromosome.triangles,
                chromosome.weights,
            )
        else:
            counts = [each[window, window] for each in chromosome.counts]
            balanced, weights = [each[window, window] for each in chromosome.balanced], None
        scores = window_scores(counts, balanced, 100, weights)
        scores["hicrep_h0"] = hicrep.disruption(*counts, smooth_bins=0, last_diagonal=100)
        scores["genomedisco_thinned"] = genomedisco.disruption(*counts, thin=True)
        rows.append(scores)
    assert len(rows) > 10
    assert_scores_match(rows, regions)


def test_example_pairs(data):
    table, rows = pd.read_csv(data / "more_scores/pairs.tsv", sep="\t"), []
    for name in table.pair:
        counts, balanced = example_pair(data, name)
        domains = arrowhead.compare_chromosomes(*balanced)
        rows.append(
            window_scores(counts, balanced)
            | {
                "tadcompare": len(tadcompare.compare_chromosomes(*counts).differential_bins),
                "hiccompare": len(hiccompare.compare_chromosomes(*counts).rows),
                "selfish_candidates": selfish.compare_chromosomes(*balanced).n_candidates,
                "arrowhead": arrowhead.disruption(domains, 0, len(counts[0])),
            }
        )
    assert len(rows) == 15
    assert_scores_match(rows, table)


def test_ent3c_entropies(chromosome, expected):
    for name, ours in ent3c.entropies(*chromosome.triangles)._asdict().items():
        assert_close(ours, expected("ent3c_entropy")[name], 1e-8, name)


def test_hic1dmetrics_tracks(chromosome, expected):
    tracks = expected("tracks")
    for name, track in (CHANGES | {"h1d_cd": hic1dmetrics.row_correlations}).items():
        assert_close(track(*chromosome.triangles, chromosome.weights), tracks[name], 2e-6, name)


def test_tadcompare(chromosome, expected):
    boundaries, regions = tadcompare.compare_chromosomes(*chromosome.triangles), expected("regions")
    assert_close(np.transpose(boundaries), expected("tracks")[["tad_z1", "tad_z2", "tad_zd"]], 1e-8)
    assert by_window(tadcompare.disruption, boundaries, regions) == regions.tadcompare.tolist()


def test_hiccompare(chromosome, expected):
    calls, regions = hiccompare.compare_chromosomes(*chromosome.triangles), expected("regions")
    fit, theirs = expected("hiccompare_fit"), expected("hiccompare_calls").sort_values(["i", "j"])
    assert_close(calls.span, fit.span.iloc[0], 1e-6)
    assert np.flatnonzero(~np.isnan(calls.trend)).tolist() == fit.d.tolist()
    assert_close(calls.trend[fit.d], fit.f, 1e-6)
    assert_close(np.transpose(calls[:4]), theirs[["i", "j", "z", "q"]], 1e-6)
    assert by_window(hiccompare.disruption, calls, regions) == regions.hiccompare.tolist()


def test_selfish(chromosome, expected):
    calls = selfish.compare_chromosomes(*chromosome.triangles, chromosome.weights)
    theirs, regions = expected("selfish_calls").sort_values(["i", "j"]), expected("regions")
    assert_close(np.transpose(calls[:3]), theirs[["i", "j", "q"]], 1e-6)
    assert by_window(selfish.disruption, calls, regions) == regions.selfish.tolist()


def test_dchic(chromosome, expected):
    tracks, regions = expected("tracks"), expected("regions")
    ours = dchic.compare_chromosomes(*chromosome.triangles, *chromosome.genome_tracks)
    for role, track, counts in zip(ours._fields, ours, chromosome.triangles, strict=True):
        assert_close(track, tracks[f"dchic_{role}"], 1e-4, role)
        for number, component in enumerate(dchic.components(Contacts(counts)), 1):
            theirs = tracks[f"dchic_pc{number}_{role}"]
            assert_close(component * np.sign(np.nansum(component * theirs)), theirs, 1e-4)
    assert_close(by_window(dchic.mse_disruption, ours, regions), regions.dchic_mse, 1e-4)
    assert_close(by_window(dchic.correlation_disruption, ours, regions), regions.dchic_corr, 1e-4)


@pytest.mark.parametrize("tile_bins", [2000, 400])
def test_arrowhead(chromosome, expected, tile_bins):
    domains = arrowhead.compare_chromosomes(*chromosome.triangles, chromosome.weights, tile_bins)
    table, regions = expected("arrowhead_domains"), expected("regions")
    for role, ours in domains._asdict().items():
        theirs = table[(table.tile == tile_bins) & (table["map"] == role)]
        assert sorted(ours.tolist()) == sorted(theirs[["a", "b"]].to_numpy().tolist())
    if tile_bins == 2000:
        assert_close(by_window(arrowhead.disruption, domains, regions), regions.arrowhead, 1e-9)
