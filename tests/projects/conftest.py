import pytest

import keygrove
from tests.projects.lists import write_list


@pytest.fixture
def project(tmp_path):
    return keygrove.Project.create(tmp_path / "project", [write_list(tmp_path / "january.csv")])
