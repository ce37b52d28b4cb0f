"""`contactbench chess ...`, with the arguments and flags of CHESS 0.3.8."""

import os
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from contactbench import __version__
from contactbench.errors import InputError
from contactbench.harness.cli.parsing import load, register
from contactbench.harness.running.console import logged

COMMANDS = {
    "sim": ("cli.chess:sim", "Score the structural similarity of each pair of regions."),
    "pairs": ("chess.inputs:write_scan_pairs", "Write sliding windows as pairs, for a scan."),
    "background": ("chess.inputs:write_background", "Write sliding windows as a background BED."),
    "oe": ("chess.inputs:write_observed_over_expected", "Divide sparse text by its expected."),
    "extract": ("chess.extract:chess_extract", "Find and draw gained and lost features."),
    "crosscorrelate": ("chess.crosscorrelate:chess_crosscorrelate", "Cluster those features."),
    "filter": ("chess.filter:chess_filter", "Keep the pairs that pass every threshold."),
    "control": ("cli.chess:control", "Find changes beyond a control sample's."),
    "permute": ("cli.chess:permute", "Test syntenic pairs against shuffled partners."),
    "synthetic": ("chess.inputs:write_synthetic", "Write one of the paper's synthetic maps."),
    "experiment": ("chess.experiment:chess_experiment", "Rerun the paper's experiments."),
}

_SCANS = {
    "sim": "chess.sim:write_sim",
    "control": "chess.contrasts:chess_control",
    "permute": "chess.contrasts:chess_permute",
}


def __getattr__(name: str) -> Any:
    """Import a command that takes -p, which alone should say how many cores it uses.

    Idle BLAS threads would spin on the others, and their number is fixed as NumPy is imported.
    """
    if name not in _SCANS:
        raise AttributeError(name)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return load(_SCANS[name])


app = App(
    name="chess",
    help="CHESS, with the original's commands and flags.",
    version=f"contactbench {__version__}, with the commands of CHESS 0.3.8",
    default_parameter=Parameter(negative=()),
)
register(app, COMMANDS)


@app.default
def _with_logging(
    *command: Annotated[str, Parameter(allow_leading_hyphen=True, show=False)],
    verbose: Annotated[
        int, Parameter(alias="-v", count=True, help="-v: warnings only. -vv is the default.")
    ] = 0,
    log_file: Annotated[Path | None, Parameter(alias="-l", help="Also log to this file.")] = None,
) -> None:
    if not command:
        app.help_print([])
        return
    if command[0] not in app:
        raise InputError(f"there is no chess command {command[0]!r}; see `contactbench chess -h`.")
    if log_file:
        from contactbench.harness.chess.outputs import check_log_file

        check_log_file(log_file, command[1:])
    with logged(log_file, warnings_only=verbose == 1):
        app(command, result_action="return_value")
