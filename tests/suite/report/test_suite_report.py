"""The report's sections on a verdict, with made-up scores of a small suite."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

from contactbench.analysis.figures.page import Span
from contactbench.suite.report import rows
from contactbench.suite.report.broken_tasks import passed_by_controls
from contactbench.suite.report.choosing import method_choice
from contactbench.suite.report.distortions import Pictures, distortion_section
from contactbench.suite.report.leaderboard import leaderboard_section
from contactbench.suite.report.planted import planted_section
from contactbench.suite.report.responses import Responses, curves
from contactbench.suite.report.skills import depth_section, task_section
from contactbench.suite.report.strengths import QUALITIES, strengths
from contactbench.suite.shapes import SHAPES
from contactbench.suite.verdict import judge


def made_up(pairs, skills, seed=0):
    """Each entry sees the answer times its skill, through noise."""
    rng, answers = np.random.default_rng(seed), pairs["answer"].to_numpy()
    values = {name: skill * answers + rng.normal(size=len(pairs)) for name, skill in skills.items()}
    return pd.DataFrame(values, pairs["id"])


@pytest.fixture(scope="module")
def verdict(tiny):
    skills = {"poor": 0.7, "good": 1.5, "told": 50, "control: random": 0}
    scores = made_up(tiny.pairs, skills | {f"mine_{k}": 0.1 for k in range(8)})
    in_place = (tiny.pairs["family"] == "place").to_numpy()
    scores.loc[in_place, "poor"] = tiny.pairs["answer"].to_numpy()[in_place]
    cpu_ms = {"good": 5.0, "poor": 1.0, "mine_0": 0.01}
    return judge(tiny.pairs, scores, ["poor", "good"], told=["told"], cpu_ms=cpu_ms)


def test_every_plug_in_has_its_sentence_and_the_suite_is_named(tiny, verdict):
    section = leaderboard_section(verdict, tiny.pairs, [])
    assert section.opens_report and verdict.suite.digest in section.caption
    assert list(section.statements) == list(verdict.comparisons["sentence"])
    assert len(section.statements) == 9
    assert "that of good: " in section.findings[0] and "that of told: " in section.findings[1]


def test_each_purpose_gets_its_best_blind_scorer(verdict):
    best = method_choice(verdict).set_index("purpose")["best"]
    assert list(best[["overall", "planted", "few reads"]]) == ["good"] * 3
    assert list(best[["place", "many pairs"]]) == ["poor"] * 2


def test_hiding_entries_changes_no_number_of_the_others(verdict):
    fewer = rows.without(verdict, ["good", "mine_3"])
    before, after = (each.leaderboard.set_index("scorer") for each in (verdict, fewer))
    pd.testing.assert_frame_equal(after, before.drop(["good", "mine_3"]))
    assert "mine_3" not in {*fewer.tasks["scorer"], *fewer.comparisons["scorer"]}


@pytest.mark.parametrize(
    ("control", "task"), [("control: total reads", "loop"), ("control: random", "shifted")]
)
def test_a_control_that_passes_a_task_is_a_main_finding(tiny, control, task):
    pairs = tiny.pairs
    leak = (pairs["answer"] * (pairs["task"] == task)).to_numpy()
    scores = made_up(pairs, {"mse": 1}).assign(**{control: leak})
    first = leaderboard_section(judge(pairs, scores, ["mse"]), pairs, []).findings[0]
    assert first.startswith("Do not trust") and f"({task}; skill 1.00): {control}" in first


def test_the_random_control_seldom_raises_a_false_alarm(tiny):
    pairs, alarms, outside = tiny.pairs, 0, 0
    for seed in range(12):
        found = judge(pairs, made_up(pairs, {"control: random": 0}, seed), [])
        alarms += not passed_by_controls(found, pairs).empty
        outside += ((found.tasks["low"] > 0) | (found.tasks["high"] < 0)).any()
    assert alarms <= 1 < outside


def test_figures_name_every_entry(tiny, verdict):
    sections = [leaderboard_section(verdict, tiny.pairs, []), task_section(verdict)]
    for section in [*sections, depth_section(verdict, verdict)]:
        texts = {text.get_text() for text in section.figures[0].draw().figure.findobj(Text)}
        names = {text.rpartition(". ")[2] for text in texts}
        assert set(verdict.leaderboard["scorer"]) <= names
        assert texts & {rows.TRACK_HEADINGS["told"], "told, 1. told"}


def test_a_scorer_with_no_task_on_its_track_is_said_to_have_none(tiny):
    pairs = tiny.pairs[tiny.pairs["source"] == "predicted"]
    scores = made_up(pairs, {"mse": 1, "whole": 1})
    found = judge(pairs, scores, ["mse"], of_chromosomes=["whole"])
    board, tasks = (
        {text.get_text() for text in section.figures[0].draw().figure.findobj(Text)}
        for section in (leaderboard_section(found, pairs, []), task_section(found))
    )
    assert {"no task for it", rows.TRACK_HEADINGS["chromosome"]} <= board and "whole" in tasks


def test_the_planted_changes_are_drawn_without_any_map(tiny):
    (whole,), (bare,) = (planted_section(tiny.pairs, m).figures for m in (tiny.materials(), None))
    assert set(bare.source["task"]) == set(SHAPES)
    assert "maps are gone" in bare.caption and "maps are gone" not in whole.caption
    n_whole, n_bare = (len(plot.draw().canvas.images) for plot in (whole, bare))
    assert n_bare == len(bare.source) + 1 and n_whole == n_bare + 3 * len(SHAPES) + 1


def responses_of(transforms, seed=0):
    rng = np.random.default_rng(seed)
    names = [distortion for distortion, _ in QUALITIES.values()]
    steps = pd.DataFrame({"distortion": np.repeat(names, 100), "step": np.tile(range(100), 6)})
    steps["level"] = steps["step"] / 99
    distorted, sites = steps["level"] * rng.lognormal(size=6).repeat(100), rng.lognormal(size=50)
    values, of_sites = (
        pd.DataFrame({name: change(each) for name, change in transforms.items()})
        for each in (distorted, sites)
    )
    return Responses(steps, values, of_sites, {"mse": "basic"})


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 10**6), st.floats(0.1, 5), st.floats(-100, 100))
def test_grades_use_ranks_only(seed, power, offset):
    table = strengths(responses_of({"mse": np.abs, "other": lambda x: x**power + offset}, seed))
    mse, other = (
        own.set_index("quality").drop(columns="method") for _, own in table.groupby("method")
    )
    pd.testing.assert_frame_equal(mse, other)


def test_a_distortion_that_outscores_every_site_is_seen_and_not_ignored():
    responses = responses_of({"mse": np.abs, "failed": lambda x: x * np.nan})
    responses.values["mse"] += 1000
    verdicts = strengths(responses).groupby("method")["verdict"].agg(list)
    assert verdicts["mse"] == ["very strong"] * 2 + ["very weak"] * 4
    assert set(verdicts["failed"]) == {"not measured"}


def test_huge_scores_stretch_no_axis():
    def limits(responses):
        pictures = Pictures(
            np.eye(4), {(name, 99): np.eye(4) for name in responses.steps["distortion"]}, Span(4)
        )
        colours = dict.fromkeys(responses.values, "red")
        section = distortion_section(curves(responses), responses, pictures, colours)
        return [ax.get_ylim() for plot in section.figures for ax in plot.draw().figure.axes[1:]]

    wild = responses_of({"mse": np.abs, "huge": np.abs})
    wild.values["huge"] *= 1e200
    assert limits(wild) == limits(responses_of({"mse": np.abs}))
