import pytest

from asyncingest.api import ingest
from asyncingest.settings import Settings
from tests.support import ROOT


@pytest.fixture
def settings(tmp_path):
    """Settings that write the sessions under ``home`` to a ledger in the working folder."""
    (tmp_path / "home").mkdir()
    return Settings(home=(tmp_path / "home",), write=True, workers=0)


@pytest.fixture(scope="module")
async def example(tmp_path_factory):
    """The ledger of ``examples/home``, which no test may change."""
    root = tmp_path_factory.mktemp("example")
    settings = Settings(repo_root=root, home=(ROOT / "examples/home",), write=True, workers=0)
    await ingest(settings)
    return settings
