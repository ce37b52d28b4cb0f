"""`analyze` draws only the figures that have changed, and ends as it would from nothing."""

import shutil

import pytest

from contactbench.harness.analyze import command
from contactbench.harness.storage import previews
from tests.analysis import made_up


def analyse(folder, out="out"):
    """Analyse the folder's table; returns the names of the figures that were drawn."""
    drawn, save_plot = set(), command.save_plot

    def recording(stem, plot, footer):
        drawn.add(plot.name)
        return save_plot(stem, plot, footer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "save_plot", recording)
        command.analyze(folder / "scores.csv", out=folder / out, workers=1)
    return drawn


def results(out):
    files = [out / "report.html", *out.glob("figures/*"), *out.glob("tables/*")]
    return {file.relative_to(out): file.read_bytes() for file in files}


def write_scores(folder, seed=0):
    rows = made_up.table(6, methods=["a"], kinds=["window"], seed=seed)
    rows.to_csv(folder / "scores.csv", index=False)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("previews")
    write_scores(folder)
    drawn = analyse(folder)
    shutil.copytree(folder, kept := tmp_path_factory.mktemp("kept") / "copy")
    return folder, kept, drawn


@pytest.fixture
def folder(first):
    """The analysed folder, put back as it was: results record where their table lies."""
    folder, kept, _ = first
    shutil.rmtree(folder)
    return shutil.copytree(kept, folder)


def test_only_edited_and_deleted_figures_are_drawn_again(folder):
    before = results(folder / "out")
    assert analyse(folder) == set() and results(folder / "out") == before
    (folder / "out/figures/concordance.pdf").unlink()
    (folder / "out/figures/distributions.tsv").write_text("edited")
    (folder / "out/.previews/top_overlap").write_bytes(b"cut short")
    assert analyse(folder) == {"concordance", "distributions", "top_overlap"}
    assert results(folder / "out") == before


def test_new_scores_give_what_they_would_from_nothing(folder):
    write_scores(folder, seed=1)
    drawn = analyse(folder)
    assert "distributions" in drawn and "concordance" not in drawn  # one method agrees with itself
    analyse(folder, "fresh")
    assert results(folder / "out") == results(folder / "fresh")


def test_other_code_draws_everything_again(first, folder, monkeypatch):
    monkeypatch.setattr(previews, "code_version", lambda _: "later")
    assert analyse(folder) == first[2]


def test_a_users_file_among_the_previews_is_left_alone(folder):
    (mine := folder / "other/.previews/concordance").parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "concordance" in analyse(folder, "other")
    assert mine.read_text() == "mine"
