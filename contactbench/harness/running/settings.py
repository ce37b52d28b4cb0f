"""A run's settings: defaults, then a preset, then a TOML file, then the options given."""

import os
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from contactbench.errors import InputError
from contactbench.harness.running import consent
from contactbench.harness.running.console import say
from contactbench.harness.running.downloads import MEASURED_SETS
from contactbench.harness.running.options import Declared, declared, unknown_option
from contactbench.harness.running.setting_groups import (
    BlacklistOptions,
    MachineOptions,
    PresetOptions,
    SampleOptions,
    ScreenOptions,
    Setting,
    Settings,
)
from contactbench.harness.running.shared_options import ScorerOptions
from contactbench.harness.running.workers import Workers
from contactbench.harness.storage.folder import RunFolder
from contactbench.models import catalogue
from contactbench.scoring.catalogue import settings_name
from contactbench.scoring.plugins.specs import listed, parse_spec
from contactbench.text.lines import read_lines

PRESETS: dict[str, dict[str, Any]] = {
    "quick": {
        "genome": "hg38",
        "blacklist": "hg38",
        "chroms": ["chr21"],
        "samples": list(MEASURED_SETS),
    },
    "paper": {
        "genome": "hg38",
        "blacklist": "hg38",
        "insertion_chroms": ["chr1"],
        "per_kind": 7500,
        "frame": "shifted",
        "score_settings": "2023",
        "samples": list(MEASURED_SETS),
    },
    "offline": {"genome": "simulated", "model": catalogue.OFFLINE},
}

_FIELDS = declared(Settings)
# A file spells a setting as its flag does: `scorer`, not `scorers`.
_KEYS = {name: field.flag.removeprefix("--").replace("-", "_") for name, field in _FIELDS.items()}
_NAMES = {key: name for name, key in _KEYS.items()}
_RECORDED = [name for name in _FIELDS if name not in declared(MachineOptions)]
_WORKER_LIMITS = (1, 4096)
_SAMPLES_BESIDE_CONFIG = "measured/samples.tsv"
_NO_SAMPLES = "none"


def resolve(given: Mapping[str, Any], *earlier: RunFolder, default: str | None = None) -> Settings:
    """Work out a command's settings: its `given` options win over the config, and that over the
    preset.

    If these name no genome, they build on the first of the `earlier` folders that has settings,
    or else on the `default` preset.
    """
    given = {
        name: value
        for name, value in given.items()
        if name in (*_FIELDS, *declared(PresetOptions)) and value not in (None, (), [])
    }
    preset, chosen = given.get("preset"), {}
    if config := given.get("config"):
        written = _read_config(Path(config))
        written_preset = written.pop("preset", None)
        preset = preset or written_preset
        config_folder = Path(config).absolute().parent
        if (config_folder / _SAMPLES_BESIDE_CONFIG).is_file():
            written.setdefault("samples", _SAMPLES_BESIDE_CONFIG)
        chosen = _checked(written, config_folder, f" in {config}")
    samples_in_config = chosen.get("samples", ())
    chosen |= _checked({name: given[name] for name in _FIELDS if name in given}, Path.cwd())
    _allow_named_code(chosen)

    base: dict[str, Any] = {}
    if preset is None and "genome" not in chosen:
        base = next(filter(None, map(_recorded, earlier)), {})
        if base.get("model", "") is None and "model" not in chosen:
            raise InputError("this run's model was a Python object; pass it again as `model`.")
        preset = None if base else default
    if preset is not None:
        base = _preset_values(preset, chosen)
    chosen["mirror"] = mirror_of(chosen.get("mirror"))
    samples = base.get("samples", ()), samples_in_config, given.get("samples", ())
    chosen["samples"] = sample_sources(*samples)
    settings = Settings(**_checked(base, Path.cwd()) | chosen)
    if "model" in given and "weights" not in given and not _keeps_weights(settings.model):
        settings = replace(settings, weights=None)

    if not settings.genome:
        raise InputError("no genome is given; name one with --genome, --preset or --config.")
    is_remembered = "model" not in chosen and _is_model_file(settings.model)
    if is_remembered and not consent.is_allowed(Path(settings.model)):
        raise InputError(
            f"the folder's model is the program {settings.model}, which you have not named; if "
            f"you trust it, give --model {shlex.quote(settings.model)}."
        )
    return settings


def mirror_of(given: str | None) -> str | None:
    """The server to download from, if not the files' own."""
    return given or os.environ.get("CONTACTBENCH_MIRROR") or None


def sample_sources(*layers: Any) -> tuple[str, ...]:
    """The tables and published sets of several `samples` settings. Each adds to those before it."""
    sources: list[str] = []
    for layer in layers:
        for source in _checked({"samples": layer}, Path.cwd())["samples"]:
            others = [each for each in sources if each != source]
            sources = [] if source == _NO_SAMPLES else [*others, source]
    return tuple(sources)


def for_record(settings: Settings) -> dict[str, Any]:
    """The `settings` of run.json: what a later stage needs, without Python objects."""
    values = {name: getattr(settings, name) for name in _RECORDED}
    values["model"] = settings.model if isinstance(settings.model, str) else None
    values["scorers"] = [spec for spec in values["scorers"] if isinstance(spec, str)]
    return {_KEYS[name]: value for name, value in values.items()}


def as_generated(settings: Settings, folder: RunFolder) -> Settings:
    """The settings with the design and the scorers of the screen that the folder holds, if any."""
    recorded = _checked(_recorded(folder), Path.cwd())
    if not recorded or "per_kind" not in folder.record().get("identity", {}):
        return settings
    kept = {"seed", *declared(ScreenOptions), *declared(BlacklistOptions), *declared(ScorerOptions)}
    kept |= declared(SampleOptions).keys()
    return replace(settings, **{name: recorded[name] for name in kept & recorded.keys()})


def _keeps_weights(model: Any) -> bool:
    """Whether weights from a config or an earlier stage can be meant for this newly named model."""
    return isinstance(model, str) and isinstance(catalogue.MODELS.get(model), catalogue.Network)


def _preset_values(preset: Any, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's settings, less those that the `chosen` genome or chromosomes make meaningless."""
    if str(preset) not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; choose from {', '.join(PRESETS)}.")
    values = dict(PRESETS[preset])
    if chosen.get("genome", values["genome"]) != values["genome"]:
        for name, field in _FIELDS.items():
            if isinstance(field.option, Setting) and field.option.follows_genome:
                values.pop(name, None)
    elif "chroms" in chosen:
        values.pop("insertion_chroms", None)
    return values


def _recorded(folder: RunFolder) -> dict[str, Any]:
    """A folder's settings. It may be someone else's, so it names no address and no new scorer."""
    stored = folder.record().get("settings", {}) if folder.has_record else {}
    recorded = {
        _NAMES.get(key, key): value
        for key, value in stored.items()
        if key not in declared(MachineOptions)
    }
    if recorded and folder.manifest.exists():  # from then on, the score stage remembers these
        recorded |= {"scorers": (), "score_settings": None}
    elif recorded:
        recorded["scorers"] = list(filter(_may_run, listed(recorded.get("scorers") or ())))
    return recorded


def _may_run(recorded_spec: Any) -> bool:
    """Whether the user has named this scorer before. If not, says that it is left out."""
    with suppress(InputError):
        if consent.is_allowed(parse_spec(str(recorded_spec))):
            return True
    say(f"{recorded_spec} is left out; to run that scorer, name it with --scorer.")
    return False


def _allow_named_code(chosen: Mapping[str, Any]) -> None:
    if _is_model_file(chosen.get("model")):
        consent.allow(Path(chosen["model"]))
    for spec in chosen.get("scorers", ()):
        if isinstance(spec, str):
            with suppress(InputError):  # the score stage says what is wrong with it
                consent.allow(parse_spec(spec))


def _is_model_file(model: Any) -> bool:
    return isinstance(model, str) and model not in catalogue.MODELS


def _read_config(path: Path) -> dict[str, Any]:
    """A config file's values, by the names of their fields."""
    try:
        written = tomllib.loads("".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}; write each line like genome = "hg38.fa".'
        ) from error
    values = {}
    for key, value in written.items():
        spelled = key.replace("-", "_")
        name = _NAMES.get(spelled, spelled)
        if name in values:
            raise InputError(f"{path} gives {_KEYS.get(name, name)} twice; keep one of the two.")
        values[name] = value
    return values


def _checked(values: Mapping[str, Any], folder: Path, where: str = "") -> dict[str, Any]:
    """Checked values, with paths made absolute from `folder`. Errors say `where` they are."""
    if unknown := [name for name in values if name not in _FIELDS]:
        raise unknown_option(unknown[0], _NAMES, where)
    return {
        name: _checked_value(_FIELDS[name], value, folder, where)
        for name, value in values.items()
        if value is not None
    }


def _checked_value(field: Declared, value: Any, folder: Path, where: str) -> Any:
    name, option = field.name, field.option
    if name == "workers" and not isinstance(value, Workers):
        return field._replace(option=replace(option, limits=_WORKER_LIMITS)).checked(value, where)
    if name == "score_settings":
        settings_name(value)  # raises if there are no such settings
        return str(value)
    if name == "scorers":
        return tuple(_scorer_from(folder, spec) for spec in field.checked(value))
    if name == "samples":
        return tuple(_sample_source(folder, each, where) for each in field.checked(value))
    if field.is_list:
        words = (word.strip() for item in field.checked(value) for word in str(item).split(","))
        return tuple(dict.fromkeys(filter(None, words)))
    if option.choices or option.limits or name == "workers":
        return field.checked(value, where)
    if name == "model" and callable(value):
        return value
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} is {value!r}{where}; it must be text.")
    if not (isinstance(option, Setting) and option.is_path):
        return value
    if isinstance(value, str) and value.lower() in option.words:
        return value.lower()
    return os.path.abspath(folder / Path(value).expanduser())  # noqa: PTH100  # links keep their name


def _sample_source(folder: Path, source: Any, where: str) -> str:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"samples holds {source!r}{where}; give the path of a table.")
    if isinstance(source, str) and source.lower() in (*MEASURED_SETS, _NO_SAMPLES):
        return source.lower()
    return os.path.normpath(folder / Path(source).expanduser())


def _scorer_from(folder: Path, spec: Any) -> Any:
    """The scorer, with its file's path taken from `folder` if it is in a .py file."""
    if isinstance(spec, str | os.PathLike) and ".py" in (text := os.fspath(spec)):
        return str(folder / text) if text.endswith(".py") or ".py:" in text else text
    return spec
