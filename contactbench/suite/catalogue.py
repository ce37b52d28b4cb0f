"""The families of tasks, in the order of the leaderboard's columns."""

from contactbench.suite.families import depth, dose, experiments, nuisance, place, planted, sites
from contactbench.suite.family import Family

FAMILIES: dict[str, Family] = {
    module.FAMILY.name: module.FAMILY
    for module in (sites, depth, planted, nuisance, place, dose, experiments)
}
