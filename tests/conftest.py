import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.daemon import state_in

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def require(present, what):
    """Skip for want of a program or package, except in CI, where every test must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def not_on_windows(lack):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"Windows has no {lack}")


# Only `.ci/platforms` runs an older Python. Libraries then load before the command line can set them up.
needs_lazy_imports = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")


def is_private(path):
    """On Windows a file has no permission bits, and is as private as its folder."""
    return sys.platform == "win32" or not path.stat().st_mode & 0o077


@pytest.fixture
def state_home(tmp_path, monkeypatch):
    for name, value in state_in(tmp_path).items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the data in ../shared")
    return SHARED_DATA
