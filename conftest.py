import shutil
from pathlib import Path

import pytest


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    """Work in an empty folder that has a copy of the examples."""
    shutil.copytree(Path(__file__).parent / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _docstrings_write_elsewhere(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("beside_examples")
