"""From a list's keys to its vectors and neighbour graph, on this machine or on a Ray cluster."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from engine.clustering.space import Space, build_space
from engine.embedding.embedder import get_embedder
from engine.embedding.model import load_model
from engine.progress import Progress
from engine.projects.capacity import check_capacity
from engine.projects.settings import Settings
from engine.projects.unfinished import resumed

MADE_BY = "weights.txt"  # the model's fingerprint. Written last, so it also says that a folder is whole


def make_space(
    folder: Path,
    job: Path,
    keys: Sequence[str],
    settings: Settings,
    previous: Space | None,
    ray: str | None,
    progress: Progress,
) -> Space:
    """With `previous`, the space of this list's first rows, only the rest is embedded."""
    embedder = get_embedder(settings.model, settings.backend, progress) if ray is None else None
    model = embedder.model if embedder else load_model(settings.model, progress)
    # The files behind a model's name can change, and old vectors must not meet new ones.
    kept = previous if previous and (previous.folder / MADE_BY).read_text() == model.fingerprint else None
    new = keys[len(kept.vectors) if kept else 0 :]
    for scratch in folder.glob(".*.part*"):  # left by a kill
        scratch.unlink()
    check_capacity(len(keys), len(new), model.dimensions, ray is not None, folder, job)

    with ExitStack() as stack:
        build = partial(build_space, previous=kept, progress=progress)
        if embedder:
            stream = partial(embedder.stream, progress=progress)
        elif ray is not None:
            from engine.distributed.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(ray, model, settings.backend, progress))
            stream, build = partial(cluster.stream, progress=progress), partial(build, finder=cluster.search)
        chunks = stack.enter_context(closing(resumed(job, model, new, stream, progress)))
        space = build(folder, chunks, len(keys), model.dimensions)
    (folder / MADE_BY).write_text(model.fingerprint)
    return space
