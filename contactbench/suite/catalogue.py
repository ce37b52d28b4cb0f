"""The families of tasks, in the order of the leaderboard's columns."""

from contactbench.scoring.catalogue import built_in_scorers
from contactbench.suite.families import depth, dose, experiments, nuisance, place, planted, sites
from contactbench.suite.family import Family

FAMILIES: dict[str, Family] = {
    module.FAMILY.name: module.FAMILY
    for module in (sites, depth, planted, nuisance, place, dose, experiments)
}


def yardstick_names() -> list[str]:
    """The published scorers that every suite runs, and among which the best is picked."""
    return [name for name, scorer in built_in_scorers().items() if not scorer.statistic]
