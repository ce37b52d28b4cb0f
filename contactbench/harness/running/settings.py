"""A run's settings: defaults, then a preset, then a TOML file, then the options given."""

import dataclasses
import difflib
import os
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.running import consent
from contactbench.harness.running.console import say
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.folder import RunFolder
from contactbench.maps import MAX_PAIRS
from contactbench.scoring.plugins.specs import listed, parse_spec
from contactbench.text.lines import read_lines

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {"genome": "hg38", "blacklist": "hg38", "chroms": ["chr21"]},
    "paper": {
        "genome": "hg38",
        "blacklist": "hg38",
        "insertion_chroms": ["chr1"],
        "per_kind": 7500,
        "frame": "shifted",
        "score_settings": "2023",
    },
    "offline": {"genome": "simulated", "model": "extrusion"},
}

# Settings that name a file, and the words that they may hold instead.
_FILES = {
    "genome": ("hg38", "simulated"),
    "blacklist": ("hg38",),
    "model": ("akita", "extrusion"),
    "weights": (),
    "sites": (),
}
_CHOICES = {
    "frame": ("shifted", "aligned", "remapped", "both"),
    "engine": ("cpu", "tensorflow", "keras"),
    "score_settings": ("2023",),
}
_RANGES = {"per_kind": (1, MAX_PAIRS // 8), "seed": (0, 2**63 - 1), "workers": (1, 4096)}
_OF_THE_GENOME = ("blacklist", "chroms", "insertion_chroms")
_OF_THE_SCREEN = (*_OF_THE_GENOME, "sites", "kinds", "per_kind", "seed", "scorer", "score_settings")
_OF_THE_MACHINE = ("workers", "scheduler", "mirror")


@dataclass(frozen=True)
class Settings:
    """The names are those of the command's options and of a config file's keys."""

    genome: str = ""
    blacklist: str | None = None
    sites: str | None = None
    chroms: tuple[str, ...] = ()
    insertion_chroms: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ("ctcf_insertion", "ctcf_deletion", "random_deletion")
    per_kind: int = 100
    seed: int = 0
    model: Any = "akita"
    weights: str | None = None
    cell_type: tuple[str, ...] = ()
    engine: str | None = None
    frame: str = "both"
    scorer: tuple[Any, ...] = ()
    score_settings: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    mirror: str | None = None

    @property
    def pool(self) -> Workers:
        return Workers(self.workers, self.scheduler)

    def for_record(self) -> dict[str, Any]:
        """What a later stage needs, and JSON can hold."""
        record = {name: getattr(self, name) for name in _FIELDS if name not in _OF_THE_MACHINE}
        model = self.model if isinstance(self.model, str) else None
        return record | {"model": model, "scorer": [s for s in self.scorer if isinstance(s, str)]}


_FIELDS = {field.name: field for field in dataclasses.fields(Settings)}


def resolve(
    options: Mapping[str, Any], *earlier: RunFolder, default: str | None = None
) -> Settings:
    """Settings from `options`, which may name a `preset` and a `config`.

    If they name no genome in any way, they build on the first of the `earlier` folders that has
    settings, or else on the `default` preset.
    """
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    preset, config = given.pop("preset", None), given.pop("config", None)
    layers = [_clean(given, Path.cwd(), "")]
    if config is not None:
        written = _read_config(Path(config))
        preset = preset or written.get("preset")
        written.pop("preset", None)
        layers.insert(0, _clean(written, Path(config).absolute().parent, f" in {config}"))
    chosen = {name: value for layer in layers for name, value in layer.items()}
    if given.get("model", "akita") != "akita" and "weights" not in given:
        chosen["weights"] = None  # those of a config or an earlier stage were for Akita

    _allow_named_code(chosen)
    base: dict[str, Any] = {}
    if preset is None and "genome" not in chosen:
        base = next(filter(None, map(_recorded, earlier)), {})
        if base and base.get("model", "") is None and "model" not in chosen:
            raise InputError("this run's model was a Python object; pass it again as `model`.")
        preset = None if base else default
    if preset is not None:
        if str(preset) not in PRESETS:
            raise InputError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}.")
        base = dict(PRESETS[preset])
        if chosen.get("genome", base["genome"]) != base["genome"]:
            base = {name: value for name, value in base.items() if name not in _OF_THE_GENOME}
        elif "chroms" in chosen:
            base.pop("insertion_chroms", None)
    mirror: dict[str, Any] = {"mirror": os.environ.get("CONTACTBENCH_MIRROR") or None}
    settings = Settings(**mirror | _clean(base, Path.cwd(), "") | chosen)
    if not settings.genome:
        raise InputError("no genome is given; name one with --genome, --preset or --config.")
    is_remembered = "model" not in chosen and _is_model_file(settings.model)
    if is_remembered and not consent.is_allowed(Path(settings.model)):
        raise InputError(
            f"the folder's model is the program {settings.model}, which you have not named; if "
            f"you trust it, give --model {shlex.quote(settings.model)}."
        )
    return settings


def as_generated(settings: Settings, folder: RunFolder) -> Settings:
    """With the design of the folder's screen, which `predict` has no options for."""
    recorded = _clean(_recorded(folder), Path.cwd(), "")
    if not recorded or "per_kind" not in folder.record().get("identity", {}):
        return settings
    return dataclasses.replace(
        settings, **{k: v for k, v in recorded.items() if k in _OF_THE_SCREEN}
    )


def _recorded(folder: RunFolder) -> dict[str, Any]:
    """A folder's settings. It may be someone else's, so it names no address and no new scorer."""
    recorded = folder.record().get("settings", {}) if folder.has_record else {}
    recorded = {name: value for name, value in recorded.items() if name not in _OF_THE_MACHINE}
    if recorded and folder.manifest.exists():  # from then on, the score stage remembers these
        recorded |= {"scorer": (), "score_settings": None}
    elif recorded:
        recorded["scorer"] = [spec for spec in listed(recorded.get("scorer") or ()) if _runs(spec)]
    return recorded


def _runs(recorded_spec: Any) -> bool:
    try:
        if consent.is_allowed(parse_spec(str(recorded_spec))):
            return True
    except InputError:
        pass
    say(f"{recorded_spec} is left out; to run that scorer, name it with --scorer.")
    return False


def _allow_named_code(chosen: Mapping[str, Any]) -> None:
    if _is_model_file(chosen.get("model")):
        consent.allow(Path(chosen["model"]))
    for spec in chosen.get("scorer", ()):
        if isinstance(spec, str):
            with suppress(InputError):  # the score stage says what is wrong with it
                consent.allow(parse_spec(spec))


def _is_model_file(model: Any) -> bool:
    return isinstance(model, str) and model not in _FILES["model"]


def _read_config(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads("".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}; write each line like genome = "hg38.fa".'
        ) from error
    return {name.replace("-", "_"): value for name, value in written.items()}


def _clean(values: Mapping[str, Any], folder: Path, where: str) -> dict[str, Any]:
    """Checked values, with paths made absolute from `folder`."""
    cleaned = {}
    for name, value in values.items():
        if name not in _FIELDS:
            near = difflib.get_close_matches(name, _FIELDS, 1) or list(_FIELDS)
            raise InputError(f"there is no setting {name!r}{where}; try {', '.join(near)}.")
        if value is None:
            continue
        try:
            cleaned[name] = _clean_value(name, value, folder)
        except InputError as error:
            raise InputError(f"{name} is {value!r}{where}; it must be {error}.") from None
    return cleaned


def _clean_value(name: str, value: Any, folder: Path) -> Any:
    if name in _RANGES:
        low, high = _RANGES[name]
        if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
            raise InputError(f"a whole number from {low} to {high:,}")
        return int(value)
    if name in _CHOICES:
        if str(value) not in _CHOICES[name]:
            raise InputError(f"one of {', '.join(_CHOICES[name])}")
        return str(value)
    if isinstance(_FIELDS[name].default, tuple):
        items = value if isinstance(value, list | tuple) else [value]
        if name == "scorer":
            return tuple(_scorer_from(folder, item) for item in items)
        words = (word.strip() for item in items for word in str(item).split(","))
        return tuple(dict.fromkeys(filter(None, words)))
    if name == "model" and callable(value):
        return value
    if not isinstance(value, str | os.PathLike):
        raise InputError("text")
    if name not in _FILES:
        return value
    if isinstance(value, str) and value.lower() in _FILES[name]:
        return value.lower()
    return os.path.abspath(folder / Path(value).expanduser())  # noqa: PTH100  # links keep their name


def _scorer_from(folder: Path, spec: Any) -> Any:
    if isinstance(spec, str | os.PathLike) and ".py" in (text := os.fspath(spec)):
        return str(folder / text) if text.endswith(".py") or ".py:" in text else text
    return spec
