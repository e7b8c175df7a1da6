import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

TOOL_VARIABLES = (
    *("AIDER_", "APPDATA", "ASYNCINGEST_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_"),
    *("HINDSIGHT_", "LOCALAPPDATA", "OMP_", "OPENCODE_", "PI_", "QWEN_", "XDG_"),
)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """No test, nor a process that it starts, sees the real home or the tools' variables."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(TOOL_VARIABLES)]:
            patch.delenv(name)
        home = tmp_path_factory.mktemp("scratch-home")
        patch.setenv("HOME", str(home))
        patch.setenv("USERPROFILE", str(home))
        yield home


@pytest.fixture(autouse=True)
def scratch_cwd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
