"""Where a project's keywords sit on the map. Once placed, a keyword stays put when others are added."""

import numpy as np

from engine.layout.extension import extend_layout
from engine.layout.projection import quick_layout
from engine.layout.umap_worker import umap_layout
from engine.progress import Progress, silent
from engine.projects.memo import Memo
from engine.projects.settings import Settings
from engine.projects.stages import Stages, digest
from engine.projects.store import State, Store


class Layouts:
    """One for each model: a quick draft at first, and UMAP's once `refine` has run."""

    def __init__(self, store: Store, stages: Stages) -> None:
        self._store = store
        self._stages = stages
        self._recent: Memo[np.ndarray] = Memo(2)

    def is_final(self, settings: Settings) -> bool:
        return self._store.has_array(_name("final", settings))

    def get(self, state: State, settings: Settings) -> np.ndarray:
        name = _name("final" if self.is_final(settings) else "draft", settings)

        def make() -> np.ndarray:
            stored = self._store.array(name)
            if stored is not None and len(stored) >= state.count:
                return stored[: state.count]
            space = self._stages.space(state, settings, silent)
            layout = quick_layout(space) if stored is None else extend_layout(stored, space)
            with self._store.writing() as writer:
                writer.array(name, layout)
            return layout

        return self._recent.get((name, state.count), make)

    def refine(self, state: State, settings: Settings, progress: Progress) -> None:
        if self.is_final(settings):
            return
        layout = umap_layout(self._stages.space(state, settings, progress), progress)
        if not self.is_final(settings):  # another process may have got there first
            with self._store.writing() as writer:
                writer.array(_name("final", settings), layout)


def _name(kind: str, settings: Settings) -> str:
    return f"layout/{kind}/{digest(settings.model)}"
