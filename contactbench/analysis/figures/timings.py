"""What each method is, and what it cost in this run."""

from functools import partial

import numpy as np
import pandas as pd

from contactbench.analysis.figures.labels import label_width, log_scale
from contactbench.analysis.figures.matrices import draw_method_rows
from contactbench.analysis.figures.page import Page
from contactbench.analysis.report.results import Results
from contactbench.analysis.report.sections import Plot, Section, Table

_ROW = 0.2


def _draw(cpu_ms: pd.Series, colours: dict[str, str]) -> Page:
    methods, names = list(cpu_ms.index), label_width(cpu_ms.index) + 0.35
    page = Page(names + 4.7, _ROW * len(methods) + 0.5, "Cost of each method")
    draw_method_rows(page, names, 0, _ROW, methods, colours)
    ax = page.axes(names, 0, 4, _ROW * len(methods))
    bars = ax.barh(np.arange(len(methods)), cpu_ms, color=[colours[name] for name in methods])
    ax.bar_label(
        bars, [f"{ms:,.0f}" if ms >= 10 else f"{ms:.2g}" for ms in cpu_ms], padding=3, size=7
    )
    ax.set(ylim=(len(methods) - 0.5, -0.5), yticks=[], xlabel="CPU time per pair (ms)")
    if cpu_ms.max() > 30 * cpu_ms.median() > 0:
        log_scale(ax, "x")
    return page


def timing_section(results: Results) -> Section | None:
    """The section that describes and times the methods, or None for a bare table."""
    about = {name: results.scores.about.get(name) for name in results.scores.methods}
    rows = [
        {
            "method": name,
            "family": facts.get("family", ""),
            "cpu_ms_per_pair": facts.get("cpu_ms_per_pair"),
            "parameters": ", ".join(
                f"{key}={value}"
                for key, value in (facts.get("parameters") or {}).items()
                if value is not None
            ),
            "description": facts.get("description", ""),
        }
        for name, facts in about.items()
        if facts
    ]
    if not rows:
        return None
    table = pd.DataFrame(rows).astype({"cpu_ms_per_pair": float})
    timed = table.dropna(subset="cpu_ms_per_pair")
    cpu_ms = timed.set_index("method")["cpu_ms_per_pair"].sort_values()
    plot = Plot(
        "timings", partial(_draw, cpu_ms, results.colours), timed, "The median over sampled pairs."
    )
    return Section(
        "Methods and their cost",
        "CPU time was measured while this run was scored, for each method alone. Together they "
        "take less than the sum, as they share tracks and rankings.",
        [plot] if len(timed) else [],
        [Table("timings", table, "Each method, with the parameters that this run used.")],
    )
