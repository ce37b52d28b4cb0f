"""The built-in scorers, and the named sets of parameters for them."""

from typing import Any

from contactbench.errors import InputError
from contactbench.scoring.contract import Scorer, scorers_in
from contactbench.scoring.methods import basic
from contactbench.scoring.methods import chess as chess_scores
from contactbench.scoring.methods import feature_informed as feature_scores
from contactbench.scoring.methods import map_informed as track_scores

SETTINGS: dict[str, dict[str, dict[str, Any]]] = {
    "2023": {
        "ssim": {"data_range": 2},
        "triangle_corr": {"resize_bins": 224},
        "triangle_mse": {"resize_bins": 224},
        "directionality_corr": {"resize_bins": 524, "window_bins": 19, "end_bins": 50},
    }
}


def settings_name(settings: str | int | None) -> str | None:
    """The key in SETTINGS, or None for the scorers' own defaults."""
    if settings is None or settings in ("default", "current"):
        return None
    if str(settings) not in SETTINGS:
        raise InputError(
            f"there are no score settings called {settings!r}. "
            f"Choose from default, {', '.join(SETTINGS)}."
        )
    return str(settings)


def built_in_scorers(settings: str | int | None = None) -> dict[str, Scorer]:
    """By name, in the order of the score table. Named settings leave the names as they are."""
    chosen = SETTINGS.get(settings_name(settings) or "", {})
    return {
        scorer.name: scorer.with_defaults(**chosen[scorer.name])
        if scorer.name in chosen
        else scorer
        for module in (basic, track_scores, feature_scores, chess_scores)
        for scorer in scorers_in(module)
    }
