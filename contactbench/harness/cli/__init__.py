"""The `contactbench` command. A subcommand's code is imported only when it is run."""

import errno
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from cyclopts import App, CycloptsPanel, Parameter

from contactbench import __version__
from contactbench.errors import DownloadError, InputError
from contactbench.harness.cli.parsing import register
from contactbench.harness.running.console import hide_passwords, say
from contactbench.harness.running.signals import Stopped, stoppable

_NO_DOWNLOAD_STATUS = 3  # `make benchmark` tells this failure from the rest

COMMANDS = {
    "run": ("run:run", "Generate, predict, score, evaluate and analyze; resumable."),
    "generate": ("generate:generate", "Draw a screen's perturbations."),
    "predict": ("predict.command:predict", "Predict the map pairs of a table of edits."),
    "score": ("score.command:score", "Score a run's stored maps, with your own scorers too."),
    "evaluate": ("evaluate.command:evaluate", "Test every scorer on tasks with known answers."),
    "analyze": ("analyze.command:analyze", "Draw the tables, figures and report from scores."),
    "show": ("show:show", "Draw one pair, with its tracks and calls."),
    "check": ("check:check", "Try out a scorer file in seconds, with no model."),
    "variants": ("variants.command:score_variants", "Score the variants of a VCF, table or BED."),
    "mutagenesis": ("variants.command:mutagenesis", "Tile a region with edits, for score tracks."),
    "import": ("importing:import_maps", "Store maps that were predicted elsewhere."),
    "compare": ("compare.command:compare", "Score measured Hi-C files, window by window."),
}

app = App(
    name="contactbench",
    help="The benchmark for methods that compare chromatin contact maps.",
    version=__version__,
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
    error_formatter=lambda error: CycloptsPanel(hide_passwords(str(error))),
    default_parameter=Parameter(negative_iterable=()),
)
register(app, COMMANDS)
app.command(
    f"{__name__}.chess:app",
    name="chess",
    help="CHESS, with the original's commands and flags.",
    sort_key=len(COMMANDS),
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command; a fault of the input or the machine is one line and a non-zero exit."""
    from contactbench.harness.running.processes import collect_garbage_rarely
    from contactbench.harness.running.workers import WorkerCrash

    owns_process = arguments is None
    if owns_process:
        collect_garbage_rarely()
    try:
        with stoppable() if owns_process else nullcontext():
            app(arguments)
    except (InputError, WorkerCrash) as error:
        say(f"error: {error}")
        sys.exit(_NO_DOWNLOAD_STATUS if isinstance(error, DownloadError) else 1)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "; finished work is kept, so make room and run the same command again."
        say(f"error: the disk is full{advice}" if full else f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt as stop:
        say("Stopped. A run folder keeps its finished work, and the same command resumes it.")
        sys.exit(stop.status if isinstance(stop, Stopped) else 130)
