"""Trying several values of a parameter, as in `my.py:f[w=20|40|80]`, on the development split."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.evaluate.results import NEW, YARDSTICK, StoredSuite, judge_entries
from contactbench.harness.evaluate.scores import chosen_alone, rankable, score_pairs, track_of
from contactbench.harness.running.workers import Workers
from contactbench.harness.score.command import ScorerFailure
from contactbench.scoring.plugins.choice import Choice
from contactbench.scoring.plugins.specs import Spec, parse_spec
from contactbench.suite.splits import DEVELOPMENT
from contactbench.suite.verdict import Verdict

_MOST_VARIANTS = 100
_QUOTED = r"""'[^']*'|"[^"]*\""""
_VALUE = rf"""(?:{_QUOTED}|\([^()]*\)|[^\s,|=()\[\]'"]+)"""
# Quoted text is matched too, only so that a bar inside it is passed over.
_CHOICES = re.compile(rf"=\s*(?P<values>{_VALUE}(?:\s*\|\s*{_VALUE})+)|{_QUOTED}")


def is_sweep(scorer: Any) -> bool:
    """Whether a --scorer gives several values for a parameter, as in `f[w=20|40]`."""
    return isinstance(scorer, str) and _first_choices(scorer) is not None


def variants(spec: str) -> list[str]:
    """A spec for every combination of the values."""
    if (found := _first_choices(spec)) is None:
        return [spec]
    before, after = spec[: found.start("values")], spec[found.end() :]
    values = re.findall(_VALUE, found["values"])
    specs = [each for value in values for each in variants(before + value + after)]
    if len(specs) > _MOST_VARIANTS:
        raise InputError(f"a sweep may have {_MOST_VARIANTS} combinations; give fewer values.")
    return specs


def _first_choices(spec: str) -> re.Match[str] | None:
    """Find the first parameter of a spec that has several values."""
    if not (parameters := re.search(r"\[\s*\w+\s*=.*\]\s*$", spec)):
        return None
    found = _CHOICES.finditer(spec, parameters.start())
    return next((each for each in found if each["values"]), None)


def choose_variants(sweeps: Sequence[str], choice: Choice) -> Choice:
    """Load and check a scorer for each combination of values in the sweeps.

    A sweep may name a plug-in that is in the run's `choice`.
    """
    known = {n: each.source for n, each in choice.scorers.items() if isinstance(each.source, Spec)}
    specs = [str(parse_spec(text, known)) for sweep in sweeps for text in variants(sweep)]
    swept = chosen_alone(specs, choice.settings)
    if sweeps and not rankable(swept):
        raise InputError(f"{sweeps[0]} is not a score of a pair, so the suite cannot rank it.")
    return swept


def judge_sweep(suite: StoredSuite, swept: Choice, workers: Workers, strict: bool) -> Verdict:
    """Score the variants, and rank them beside the best published scorer.

    Only the development split is used: no test pair is even scored.
    """
    if not (suite.pairs["split"] == DEVELOPMENT).any():
        raise InputError("this suite has no development pairs to tune on; give a larger genome.")
    scorers = rankable(swept)
    scored = score_pairs(suite.folder, suite.pairs, scorers, workers, strict, DEVELOPMENT)
    if scored.failures:
        raise ScorerFailure("\n".join(scored.failures.values()))
    if not scored.columns:
        raise InputError("the development split has no pairs for this sweep; add --samples.")
    about = {name: entry for name, entry in suite.about.items() if entry["standing"] == YARDSTICK}
    yardsticks = list(about)
    scores = suite.scores[yardsticks].copy()
    for scorer in (each for each in scorers if each.name in scored.columns):
        column = scored.columns[scorer.name]
        scores[scorer.name] = column.values
        about[scorer.name] = column.about | {"standing": NEW, "track": track_of(scorer)}
    best = judge_entries(suite.pairs, scores, about, DEVELOPMENT).best_published.values()
    hidden = [name for name in yardsticks if name not in best]
    return judge_entries(suite.pairs, scores, about, DEVELOPMENT, hidden)


def next_step(verdict: Verdict, swept: Choice, folder: str) -> str:
    """Tell the user which variant did best, and the command that gets its verdict."""
    board = verdict.leaderboard
    best = board[board["scorer"].isin(swept.scorers)].nlargest(1, "overall")["scorer"].item()
    words = ["contactbench", "evaluate", folder, "--scorer", swept.entries[best]["source"]]
    return (
        f"{best} did best on the development split. Choose one variant, and get its verdict from "
        f"the test split:\n  {shlex.join(words)}"
    )
