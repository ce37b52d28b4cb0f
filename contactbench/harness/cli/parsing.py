"""A command's options, in the form that the command line's parser reads."""

import importlib
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import App, Parameter

from contactbench.harness.running.options import Declared

_HARNESS = "contactbench.harness"


def register(app: App, commands: dict[str, tuple[str, str]]) -> None:
    """Add commands, given as {name: ("module:function", summary)}; each is imported when run."""
    for order, (name, (target, summary)) in enumerate(commands.items()):
        lazy = target.replace(".", "__").replace(":", "__")
        app.command(f"{__name__}:{lazy}", name=name, help=summary, sort_key=order)


def load(target: str) -> Any:
    """The function that "module:function" names inside the harness."""
    module, _, name = target.rpartition(":")
    return getattr(importlib.import_module(f"{_HARNESS}.{module}"), name)


def __getattr__(lazy: str) -> Callable[..., None]:
    """The parser imports a command by a name in a module, so `register` gives it one here."""
    *module, name = lazy.split("__")
    if not module or not all(module):
        raise AttributeError(lazy)
    return _for_parser(load(f"{'.'.join(module)}:{name}"))


def _for_parser(function: Any) -> Callable[..., None]:
    fields = [field for field in function.options.values() if not field.option.python_only]
    parameters = sorted(map(_parameter, fields), key=lambda parameter: parameter.kind)
    signature = inspect.Signature(parameters)

    def run(*arguments: Any, **keywords: Any) -> None:
        function.from_command_line(**signature.bind(*arguments, **keywords).arguments)

    vars(run).update(__signature__=signature)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = function.__doc__.partition("\n\n")[0]
    return run


def _parameter(field: Declared) -> inspect.Parameter:
    option = field.option
    settings = Parameter(
        name=None if field.is_argument else field.flag,
        alias=option.short or None,
        help=option.help,
        consume_multiple=option.many or None,
        negative=None if field.default is True else (),
        show_default=field.default not in (None, (), "", False, inspect.Parameter.empty),
        allow_leading_hyphen="-" in option.choices,
    )
    kind = (
        inspect.Parameter.POSITIONAL_ONLY if field.is_argument else inspect.Parameter.KEYWORD_ONLY
    )
    annotation = Annotated[field.typed, settings]  # type: ignore[name-defined]
    return inspect.Parameter(field.name, kind, default=field.default, annotation=annotation)
