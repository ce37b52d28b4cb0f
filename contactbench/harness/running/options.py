"""Options, each declared once.

A command's options are the fields of a dataclass. A field gives the Python keyword, the flag, the
config file's key, the help and the row on the reference page:

    per_kind: Annotated[int, Option("Pairs of each kind.")] = 100

Fields that are not keyword-only are the command line's positional arguments, unless they name a
flag. `@command` turns a function of such a dataclass into a function of its fields.
"""

import dataclasses
import difflib
import inspect
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from os import PathLike
from types import NoneType
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

from contactbench.errors import InputError

Location = str | PathLike[str]

Keywords = ParamSpec("Keywords")
Chosen = TypeVar("Chosen", bound="Options")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """An option's help text, flags and checks, which annotate its field in an options class."""

    help: str
    typed: Any = None
    """Its type on the command line, where that is not plain from the field's."""
    flag: str = ""
    """Its flag, if that is not the field's name; a list's flag is singular, as it is repeated."""
    short: str = ""
    many: bool = False
    """Whether one flag takes several values, as in --shifts -1 1."""
    python_only: bool = False
    choices: Sequence[str] = ()
    limits: tuple[int, int] | None = None
    """The least and the greatest whole number that it may be."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every command's options."""

    given: dict[str, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)
    """Those that the user gave, which outrank a config file's even if they equal the defaults."""


class Declared(NamedTuple):
    """One option of one command. `default` is `inspect.Parameter.empty` if it is required."""

    name: str
    annotation: Any
    default: Any
    keyword_only: bool
    option: Option

    @property
    def is_argument(self) -> bool:
        """Whether the command line takes it by position."""
        return not self.keyword_only and not self.option.flag

    @property
    def flag(self) -> str:
        """Its flag on the command line, such as --per-kind."""
        return self.option.flag or f"--{self.name.replace('_', '-')}"

    @property
    def typed(self) -> Any:
        """Its type on the command line: a path is text, and a sequence is a tuple."""
        if self.option.typed:
            return self.option.typed
        kinds = get_args(self.annotation)
        for kind in (self.annotation, *kinds):
            if get_origin(kind) is Sequence:
                (item,) = get_args(kind)
                return tuple[item if item in (int, float) else str, ...]  # type: ignore[misc]
        if str in kinds:
            return str | None if NoneType in kinds else str
        return self.annotation

    @property
    def is_list(self) -> bool:
        """Whether it takes any number of values."""
        return get_origin(self.typed) is tuple and get_args(self.typed)[-1] is ...

    def checked(self, value: Any, where: str = "") -> Any:
        """The value, as a tuple if the option is a list, or an error if it is not allowed."""
        if self.is_list:
            is_one = isinstance(value, str | PathLike) or not isinstance(value, Iterable)
            return (value,) if is_one else tuple(value)
        rule, option = "", self.option
        if option.choices:
            if str(value) in option.choices:
                return str(value)
            rule = f"one of {', '.join(option.choices)}"
        elif option.limits:
            least, most = option.limits
            if (
                hasattr(value, "__index__")
                and not isinstance(value, bool)
                and least <= value <= most
            ):
                return int(value)
            rule = f"a whole number from {least:,} to {most:,}"
        if rule:
            name = self.name if where else self.flag
            raise InputError(f"{name} is {value!r}{where}; it must be {rule}.")
        return value


@cache
def declared(options: Any) -> dict[str, Declared]:
    """A dataclass's options by name: its arguments, its own keywords, then those it inherits."""
    owners = [inspect.get_annotations(owner) for owner in options.__mro__]
    order = [name for annotations in owners for name in annotations]
    found = {}
    for field in sorted(dataclasses.fields(options), key=lambda field: order.index(field.name)):
        if get_origin(field.type) is Annotated:
            annotation, option = get_args(field.type)
            is_required = field.default is dataclasses.MISSING
            default = inspect.Parameter.empty if is_required else field.default
            found[field.name] = Declared(
                field.name, annotation, default, bool(field.kw_only), option
            )
    arguments = [field.name for field in dataclasses.fields(options) if not field.kw_only]
    return {name: found[name] for name in arguments} | found


def unknown_option(name: str, known: Iterable[str], where: str = "") -> InputError:
    """The error for a misspelt option, which suggests the nearest known one."""
    choices = list(known)
    nearest = difflib.get_close_matches(name, choices, 1) or choices
    return InputError(f"there is no setting {name!r}{where}; try {', '.join(nearest)}.")


def command(
    options: Callable[Keywords, Chosen],
    then: Callable[[Chosen, Any], None] | None = None,
    by_position: Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]] | None = None,
) -> Callable[[Callable[[Chosen], Result]], Callable[Keywords, Result]]:
    """Make `function(options)` take the options' fields, as `help` and type checkers then see it.

    On the command line, `then(options, result)` tells the user of the result. None stands for an
    option that is not given. `by_position(arguments, keywords)` names Python's positional
    arguments, for a command that takes any number of them.
    """
    fields = declared(options)
    signature = inspect.Signature([_parameter(field) for field in fields.values()])

    def decorate(function: Callable[[Chosen], Result]) -> Callable[Keywords, Result]:
        def choose(*arguments: Any, **keywords: Any) -> Chosen:
            if unknown := [name for name in keywords if name not in fields]:
                raise unknown_option(unknown[0], fields)
            given = {
                name: fields[name].checked(value)
                for name, value in signature.bind(*arguments, **keywords).arguments.items()
                if value is not None
            }
            chosen: Chosen = options(**given)  # type: ignore[call-arg]
            chosen.given.update(given)
            return chosen

        @wraps(function)
        def from_python(*arguments: Any, **keywords: Any) -> Result:
            if by_position:
                return function(choose(**by_position(arguments, keywords), **keywords))
            return function(choose(*arguments, **keywords))

        def from_command_line(**keywords: Any) -> None:
            chosen = choose(**keywords)
            result = function(chosen)
            if then:
                then(chosen, result)

        returns = inspect.signature(function).return_annotation
        vars(from_python).update(
            __signature__=signature.replace(return_annotation=returns),
            options=fields,
            from_command_line=from_command_line,
        )
        from_python.__doc__ = (
            f"{inspect.getdoc(function)}\n\n{_parameters_section(fields.values())}"
        )
        return from_python

    return decorate


def _parameter(field: Declared) -> inspect.Parameter:
    by_name, either = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    kind = by_name if field.keyword_only else either
    return inspect.Parameter(field.name, kind, default=field.default)


def _parameters_section(fields: Iterable[Declared]) -> str:
    lines = ["Parameters", "----------"]
    for field in fields:
        lines += [field.name, textwrap.indent(textwrap.fill(field.option.help, 88), "    ")]
    return "\n".join(lines)
