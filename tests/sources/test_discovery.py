import json
import os
from pathlib import Path

import pytest
import zstandard

from asyncingest.errors import IngestError, UsageError
from asyncingest.settings import Settings
from asyncingest.sources.discovery import discover, origin_at
from asyncingest.stamps import take_stamp
from tests.sources.formats import FORMATS, put
from tests.support import cli

OMP, PI, CODEX = FORMATS["omp"], FORMATS["pi"], FORMATS["codex"]


def found(**options):
    return [(origin.adapter, Path(origin.path)) for origin in discover(Settings(**options)).origins]


@pytest.fixture
def home(tmp_path):
    for form in (OMP, CODEX):
        put(tmp_path / "home", form.path, form.file())
    return tmp_path / "home"


def test_each_origin_is_stamped_and_listed_once(home):
    discovery = discover(Settings(home=(home, home), omp_sessions=home / ".omp"))
    assert [o.stamp for o in discovery.origins] == [take_stamp(home / f.path) for f in (OMP, CODEX)]
    places = {Path(place.path): (place.exists, place.files) for place in discovery.places}
    assert places[home / ".codex/sessions"] == (True, 1)
    assert places[home / ".claude/projects"] == (False, 0)
    assert len(found(paths=(home, home / OMP.path))) == 2


def test_only_the_tools_looked_for_are_covered(home):
    tools = discover(Settings(home=(home,))).tools
    assert {"omp", "codex", "cursor"} <= tools
    assert not {"hindsight", "chatgpt"} & tools
    assert discover(Settings(home=(home,), only=("codex",))).tools == {"codex"}
    assert discover(Settings(paths=(home,))).tools == set()


@pytest.mark.parametrize("option", ["home", "paths"])
def test_only_restricts_the_origins(home, option):
    assert found(**{option: (home,)}, only=("codex",)) == [("codex", home / CODEX.path)]


def test_an_unknown_tool_is_named():
    with pytest.raises(UsageError, match=r"--only claude names no tool.*claude-code"):
        found(only=("claude",))


@pytest.mark.parametrize("key", ["paths", "home", "omp_sessions", "codex_dir", "opencode_db"])
def test_a_missing_path_that_was_named_is_an_error(key):
    with pytest.raises(IngestError, match="absent does not exist"):
        found(**{key: (Path("absent"),) if key in ("paths", "home") else Path("absent")})


@pytest.mark.parametrize(
    ("variable", "value", "adapter", "path"),
    [
        ("PI_CONFIG_DIR", ".other", "omp", ".other/agent/sessions/b/s.jsonl"),
        ("OMP_PROFILE", "work", "omp", ".omp/profiles/work/agent/sessions/b/s.jsonl"),
        ("XDG_DATA_HOME", "~/x", "omp", "x/omp/sessions/b/s.jsonl"),
        ("PI_CODING_AGENT_DIR", "~/x", "omp", "x/archive/sessions/b/s.jsonl"),
        ("PI_CODING_AGENT_DIR", "~/x", "pi", "x/sessions/b/s.jsonl"),
        ("PI_CODING_AGENT_SESSION_DIR", "~/x", "omp", "x/s.jsonl"),
        ("CODEX_HOME", "~/x", "codex", "x/archived_sessions/rollout-s.jsonl"),
        ("CLAUDE_CONFIG_DIR", "~/x", "claude-code", "x/projects/p/s.jsonl"),
        ("COPILOT_HOME", "~/x", "copilot", "x/session-state/s.jsonl"),
        ("QWEN_HOME", "~/x", "qwen", "x/projects/p/chats/s.jsonl"),
    ],
)
def test_a_tools_variable_is_followed(tmp_path, monkeypatch, variable, value, adapter, path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv(variable, value)
    file = put(tmp_path, path, FORMATS[adapter].file())
    assert found() == [(adapter, file)]
    (tmp_path / "elsewhere").mkdir()
    assert found(home=(tmp_path / "elsewhere",)) == []


def test_the_codex_option_takes_the_root_or_its_sessions(home):
    for folder in (".codex", ".codex/sessions"):
        assert found(codex_dir=home / folder) == [("codex", home / CODEX.path)]


def test_the_better_copy_wins(home):
    put(home, f"{CODEX.path}.zst", zstandard.compress(CODEX.file()))
    assert found(home=(home,), only=("codex",)) == [("codex", home / CODEX.path)]
    (home / CODEX.path).unlink()
    assert found(home=(home,), only=("codex",)) == [("codex", home / f"{CODEX.path}.zst")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
@pytest.mark.parametrize("option", ["home", "paths"])
def test_loops_pipes_and_leftovers_are_passed_over(home, tmp_path, option):
    folder = (home / OMP.path).parent
    linked = put(tmp_path, "disk/s2.jsonl", OMP.file())
    (folder / "disk").symlink_to(linked.parent)
    (folder / "again").symlink_to(folder)
    (folder / "self.jsonl").symlink_to("self.jsonl")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    for name in ("pipe.jsonl", "pipe.zip", "../../../pipe.json"):
        os.mkfifo(folder / name)
    put(folder, "s1.jsonl.123.bak", OMP.file())
    put(folder, "._s1.jsonl", b"\0\5\26\7")
    paths = [path for _, path in found(**{option: (home,)}, only=("omp",))]
    assert paths == [home / OMP.path, folder / "disk/s2.jsonl"]


def test_a_folder_that_cannot_be_listed_is_an_origin_with_an_error(home, monkeypatch):
    locked, scandir = (home / OMP.path).parent, os.scandir

    def refusing(path):  # A mode would not stop root.
        if path == str(locked):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    origins = discover(Settings(home=(home,))).origins
    assert [(o.adapter, o.error) for o in origins] == [("omp", "permission_denied"), ("codex", "")]
    assert origins[0].path == str(locked)


def test_a_damaged_file_in_a_tools_folder_stays_that_tools(home):
    put(home, OMP.path, b"damaged")
    assert ("omp", home / OMP.path) in found(paths=(home,))


def test_a_named_file_may_have_any_name(tmp_path):
    path = put(tmp_path, "pasted.out", PI.file())
    assert found(paths=(path,)) == [("pi", path)]


@pytest.mark.parametrize("option", ["home", "paths"])
def test_a_new_file_is_mapped_to_its_origin(home, tmp_path, option):
    discovery = discover(Settings(**{option: (home,)}))
    new = put(home, OMP.path.replace("s1", "s2"), OMP.file())
    origin = origin_at(str(new), discovery)
    assert (origin.adapter, origin.path, origin.stamp) == ("omp", str(new), take_stamp(new))
    others = [put(new.parent, "notes.txt", b"x"), put(tmp_path, "s3.jsonl", OMP.file())]
    for other in (*others, new.with_name("gone.jsonl")):
        assert origin_at(str(other), discovery) is None


def test_the_command_lists_tools_places_and_unrecognised_files(home):
    report = json.loads(cli("sources", "--home", home).stdout)
    assert {"tool": "omp", "files": 1, "bytes": len(OMP.file())} in report["tools"]
    assert {"tool": "qwen", "files": 0, "bytes": 0} in report["tools"]
    assert str(home / ".qwen/projects") in [place["path"] for place in report["places"]]

    stray, broken = put(home, "package.json", b"{}"), put(home, "backup.zip", b"PK\3\4")
    report = json.loads(cli("sources", home).stdout)
    assert report["unrecognised"] == [str(stray)]
    assert report["unreadable"] == {str(broken): "corrupt"}
