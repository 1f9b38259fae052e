"""`keygrove cluster`: files in, sheets out."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from engine.embedding.catalogue import DEFAULT_MODEL
from engine.embedding.embedder import loaded_embedder
from engine.embedding.language import not_english
from engine.errors import InputError
from engine.importing.reading import ReadOptions
from engine.importing.report import counted
from engine.importing.table import KeywordFile
from engine.projects import outputs
from engine.projects.project import Project
from engine.projects.settings import Settings
from engine.projects.store import DATABASE
from keygrove.inputs import read_files
from keygrove.options import settings_changes, with_options
from keygrove.terminal import progress_bar, remarks, say


def cluster_files(
    paths: Sequence[Path],
    targets: Sequence[tuple[Path, str | None]],
    folder: Path | None,
    reading: ReadOptions,
    new_period: bool,
    options: Mapping[str, Any],
) -> None:
    exists = folder is not None and (folder / DATABASE).exists()
    # All that can be refused at once is, before the long work.
    kinds = [outputs.kind_for(target, kind) for target, kind in targets]
    for target, _ in targets:
        if any(target.exists() and path.exists() and target.samefile(path) for path in paths):
            raise InputError(f"{target} is one of the files to read. Name another file to write.")
    english = not exists and with_options(Settings(), options).model == DEFAULT_MODEL
    files, refusals = read_files(paths, reading) if paths or not exists else ([], [])

    with ExitStack() as stack:
        remark = stack.enter_context(remarks())
        for line in _introduction(files, refusals, english):
            remark(line)
        progress = stack.enter_context(progress_bar())
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        if exists:
            project = Project.open(folder)
            if files:
                remark(project.add(files, new_period, progress).summary())
            project.apply(with_options(project.settings, options), progress)
        else:
            project = Project.create(
                folder, files, progress=progress, **settings_changes(Settings(), options)
            )
        view = project.view(progress=progress)
        for (target, _), kind in zip(targets, kinds, strict=True):
            progress(f"Writing {target.name}")
            outputs.write(project, view, kind, target, progress)

    embedder = loaded_embedder(view.settings.model, view.settings.backend)
    for notice in embedder.statistics().notices if embedder else ():
        say(notice)
    print(
        f"{counted(int((view.labels > -2).sum()), 'keyword')} in {counted(len(view.clusters), 'cluster')}, "
        f"{(view.labels == -1).sum():,} unclustered. Wrote {', '.join(str(target) for target, _ in targets)}."
    )


def _introduction(
    files: Sequence[KeywordFile], refusals: Sequence[InputError], english: bool
) -> Iterator[str]:
    for refusal in refusals:
        yield f"Left out: {refusal}"
    for file in files:
        yield f"{file.name}: {file.report.summary()}"
        if file.report.keyword_guessed:
            yield f"Took “{file.report.columns['keyword']}” for the keywords; --column can change that."
        if english and (foreign := not_english(file.table.keywords["keyword"].tolist())):
            yield f"{foreign} Try --model multilingual."
