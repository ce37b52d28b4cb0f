import numpy as np
import pandas as pd
import pytest

from contactbench.analysis.chess.claims import check_claims
from contactbench.errors import InputError
from contactbench.harness.chess import experiment
from contactbench.harness.chess.experiment import chess_experiment
from contactbench.harness.chess.sim import chess_sim
from contactbench.models.hic.reader import open_contacts
from contactbench.models.synthetic.trials import MeasuredMaps


def test_the_papers_noise_curve_and_its_verdicts(tmp_path):
    grid = {"depth": [1_500_000], "noise": [0, 0.5, 0.9, 1], "factor": [0.2, 0.45]}
    verdicts = chess_experiment(out=tmp_path, references=20, decoys=80, workers=1, **grid)
    summary = pd.read_csv(tmp_path / "summary.tsv", sep="\t")
    assert summary["p_mean"].tolist()[:2] == [0, 0]
    assert summary["z_mean"][1] > summary["z_mean"][0] + 0.8
    assert summary["depth_reached"].between(0.8e6, 1e6).all()
    assert verdicts["verdict"].tolist()[:7] == ["seen"] * 3 + [
        "not tested",
        "seen",
        "not tested",
        "not seen",
    ]
    assert (tmp_path / "figures/figure_2_CHESS.png").exists()

    trials = pd.read_csv(tmp_path / "trials.tsv", sep="\t").assign(p=0.5, z=0.0)
    at_chance = check_claims(trials, False, {})["verdict"].tolist()
    assert at_chance[:7] == ["not seen"] * 3 + ["not tested", "not seen", "not tested", "seen"]


def test_a_plug_in_on_a_real_file(tmp_path, make_counts, write_cool):
    path = write_cool(tmp_path / "a.cool", {"1": make_counts(200)})
    (tmp_path / "blind.py").write_text(
        "from contactbench.scoring.contract import scorer\n"
        "@scorer\ndef blind(reference, perturbed):\n    return 0.0\n"
    )
    scorers, grid = (
        ["mse", tmp_path / "blind.py"],
        {"depth": [50_000], "noise": [0.2], "factor": [0.8]},
    )
    sizes = {"bins": 40, "references": 5, "decoys": 30}
    chess_experiment(
        out=tmp_path / "out", contacts=path, scorers=scorers, workers=1, **sizes, **grid
    )
    p = pd.read_csv(tmp_path / "out/summary.tsv", sep="\t").groupby("scorer")["p_mean"].max()
    assert p["blind"] == 1 and p[["CHESS", "mse"]].max() < 0.1

    maps = MeasuredMaps(open_contacts(path), 40, 5, 30, 0)
    apart = abs(np.subtract.outer(maps.references, maps.decoys)) >= 40
    np.testing.assert_array_equal(maps.unrelated, apart)


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Run an experiment of one condition, with no figures; returns its trials."""
    monkeypatch.setattr(experiment, "save_plot", lambda *_: None)

    def tiny(**options):
        sizes = {"bins": 20, "references": 2, "decoys": 3, "workers": 1}
        grid = {"depth": [50_000], "noise": [0], "factor": [1]}
        chess_experiment(out=tmp_path / "out", **sizes, **grid, **options)
        return pd.read_csv(tmp_path / "out/trials.tsv", sep="\t")

    return tiny


def test_stored_trials_are_reused_only_by_the_code_that_made_them(tiny, tmp_path, monkeypatch):
    first = tiny()
    [stored] = (tmp_path / "out/conditions").iterdir()
    first.assign(similarity=7).to_csv(stored, sep="\t", index=False)
    assert set(tiny()["similarity"]) == {7}
    monkeypatch.setattr(experiment, "code_version", lambda _: "a later one")
    pd.testing.assert_frame_equal(tiny(), first)
    assert not stored.exists()


def test_a_plug_ins_scores_are_never_reused(tiny, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from contactbench.scoring.contract import scorer\n@scorer\ndef mse(a, b):\n"
        f"    with open({str(tmp_path / 'data')!r}) as file:\n        return float(file.read())\n"
    )
    for value in (5, 6):
        (tmp_path / "data").write_text(str(value))
        trials = tiny(scorers=tmp_path / "mine.py")
        assert set(trials.query("scorer == 'mse'")["similarity"]) == {-value}
    assert -6 not in set(tiny(scorers="mse")["similarity"])  # the built-in scorer of that name


def test_an_experiment_keeps_a_users_file_of_the_same_name(tiny, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"summary\.tsv from elsewhere"):
        tiny()
    assert (tmp_path / "out/summary.tsv").read_text() == "mine"


def test_written_synthetic_maps_of_one_layout_are_partners(tmp_path, run):
    for name, options in (
        ("a", ""),
        ("b", "--seed 1 --noise 0.3"),
        ("c", "--layout 1 --noise 0.3"),
    ):
        assert run(f"chess synthetic {options}", tmp_path / name)[0] == 0
    (tmp_path / "p").write_text("synthetic 0 1000000")
    bins = dict.fromkeys(["reference_regions", "query_regions"], tmp_path / "a.bed")
    partner, decoy = (
        chess_sim(tmp_path / "a.sparse", tmp_path / f"{name}.sparse", tmp_path / "p", **bins)[
            "ssim"
        ][0]
        for name in "bc"
    )
    assert partner > decoy + 0.2


def test_a_scorer_is_told_the_bin_size(tiny, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from contactbench import scorer\n"
        "@scorer\ndef size(a, b, *, bin_bp=1):\n    return bin_bp\n"
    )
    trials = tiny(scorers=tmp_path / "mine.py")
    assert set(trials.query("scorer == 'size'")["similarity"]) == {-10_000}
