"""The page docs/options.md, made from the options' fields; `make docs` runs this."""

import inspect
from collections import Counter

from contactbench.harness.cli import COMMANDS, chess
from contactbench.harness.cli.parsing import load
from contactbench.harness.running.options import Declared

_INTRODUCTION = """# Options

Every option of every command, with its keyword in Python. [Commands and Python names](reference.md)
says which function goes with which command. In a config file, write `per_kind` for `--per-kind`.

This page is made from the code by `make docs`.
"""
_FEWEST_SHARING = 3


def page() -> str:
    """The page as Markdown. An option that many commands share is described once, at the end."""
    targets = {name: target for name, (target, _) in COMMANDS.items()}
    targets |= {f"chess {name}": target for name, (target, _) in chess.COMMANDS.items()}
    functions = {name: load(target) for name, target in targets.items()}
    uses = Counter(_row(field) for each in functions.values() for field in each.options.values())
    names = Counter(row.split("|")[1] for row, count in uses.items() if count >= _FEWEST_SHARING)
    shared = [
        row
        for row, count in uses.items()
        if count >= _FEWEST_SHARING and names[row.split("|")[1]] == 1 and "`--" in row.split("|")[1]
    ]
    parts = [_INTRODUCTION]
    for name, function in functions.items():
        fields = function.options.values()
        summary = " ".join(function.__doc__.partition("\n\n")[0].split())
        parts += [f"## {name}\n", f"{summary}\n"]
        parts.append(_table([_row(field) for field in fields if _row(field) not in shared]))
        if flags := [f"`{field.flag}`" for field in fields if _row(field) in shared]:
            parts.append(f"[Shared options](#shared-options): {', '.join(flags)}.\n")
    return "\n".join([*parts, "## Shared options\n", _table(sorted(shared))])


def _table(rows: list[str]) -> str:
    return "\n".join(
        ["| command line | Python | default | meaning |", "|---|---|---|---|", *rows, ""]
    )


def _row(field: Declared) -> str:
    if field.option.python_only:
        typed = ""
    elif field.is_argument:
        typed = f"`{field.name.upper()}`"
    elif field.default is True:
        typed = f"`{field.flag}`, `--no-{field.flag[2:]}`"
    else:
        typed = ", ".join(f"`{flag}`" for flag in (field.flag, field.option.short) if flag)
    if field.default is inspect.Parameter.empty:
        default = "required"
    elif isinstance(field.default, tuple):
        default = ", ".join(map(str, field.default))
    else:
        default = "" if field.default is None or field.default is False else str(field.default)
    meaning = field.option.help.replace("|", "\\|")
    return f"| {typed} | `{field.name}` | {default} | {meaning} |"


if __name__ == "__main__":
    print(page(), end="")
