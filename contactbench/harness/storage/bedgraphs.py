"""The bedGraph files of a run's scores, in tracks/."""

from collections.abc import Callable, Iterable
from pathlib import Path

from contactbench.harness.storage import ownership
from contactbench.harness.storage.files import atomic, file_stems
from contactbench.harness.storage.folder import RunFolder
from contactbench.harness.storage.score_columns import read_manifest


def bedgraph_files(run: RunFolder, prefix: str, names: Iterable[str]) -> dict[str, Path]:
    """For each name, its file: tracks/PREFIXNAME.bedGraph, made safe for any disk."""
    stems = file_stems(names)
    return {name: run.tracks / f"{prefix}{stem}.bedGraph" for name, stem in stems.items()}


def write_bedgraphs(
    run: RunFolder, prefix: str, make_texts: Callable[[list[str]], dict[str, str]]
) -> None:
    """Write the texts that `make_texts(score names)` returns, and delete those of former scores."""
    manifest = read_manifest(run)
    texts = make_texts([n for n, about in manifest["columns"].items() if about["role"] != "label"])
    files = bedgraph_files(run, prefix, texts)
    earlier = {file for file in ownership.owned(run) if file.match(f"tracks/{prefix}*.bedGraph")}
    ownership.discard(run, earlier - set(files.values()))
    ownership.reserve(run, files.values(), manifest["tables"])
    for name, file in files.items():
        with atomic(file) as scratch:
            scratch.write_text(texts[name], encoding="utf-8")
