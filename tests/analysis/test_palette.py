"""The colours of methods."""

from hypothesis import given
from hypothesis import strategies as st

from contactbench.analysis.figures.palette import method_colours

ABOUT = {
    "mse": {"role": "score", "family": "basic", "source": ""},
    "chess_sn": {"role": "statistic", "family": "basic", "source": ""},
    "mine": {"role": "score", "family": "basic", "source": "mine.py"},
    "spearman": {"role": "score", "family": "basic", "source": ""},
    "loops": {"role": "score", "family": "feature-informed", "source": ""},
}


def test_built_ins_keep_their_colours_whichever_are_analysed():
    assert method_colours(["loops", "spearman"], ABOUT) == {
        "loops": "#aacc77",
        "spearman": "#56b4e9",
    }


def test_a_plug_in_has_the_same_colour_in_every_run():
    alone = method_colours(["mine"], {})["mine"]
    assert method_colours(["mse", "another", "spearman", "mine"], ABOUT)["mine"] == alone


@given(st.lists(st.text(), unique=True, max_size=30))
def test_no_two_methods_share_a_colour(names):
    colours = method_colours([*ABOUT, *names], ABOUT)
    assert len(set(colours.values())) == len(colours)
