import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from PIL import Image

from boxscore.cli.main import boxscore as command

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("BOXSCORE_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Else these libraries go online, and Ultralytics installs what it finds missing.
os.environ.update(HF_HUB_OFFLINE="1", YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false")


@pytest.fixture(autouse=True)
def _unpatched_pillow(monkeypatch):
    """Importing Ultralytics replaces `Image.open`, which must not reach the next test."""
    monkeypatch.setattr(Image, "open", Image.open)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli():
    """Run the command in this process, and insist on its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def reference():
    """The public data sets, which state no licence and so are not part of the project."""
    folder = os.environ.get("BOXSCORE_REFERENCE")
    if not folder or not os.path.isdir(folder):
        pytest.skip("BOXSCORE_REFERENCE does not name a folder")
    return Path(folder)
