"""Real projects made from the invented exports."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from engine.importing.reading import read_bytes
from engine.projects.project import Project

TIGHT = 0.88  # at this threshold only rewordings of a keyword share its page


def project_of(folder, *files):
    return Project.create(folder, [read_bytes(f"export {at + 1}.csv", data) for at, data in enumerate(files)])


@cache
def _shared_project(*files):
    folder = tempfile.mkdtemp(prefix="keygrove-plan-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return project_of(Path(folder) / "shop", *files)


def view_of(*files, **settings):
    """One project is made for each set of files, and never changed."""
    project = _shared_project(*files)
    return project.view(project.settings.changed(**settings))


def row_of(view, keyword):
    return view.texts.index(keyword)
