import json
import shutil

import pytest

from asyncingest import Settings, load_settings
from asyncingest.cli.main import COMMANDS
from tests.support import ROOT, cli, write_session


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    write_session(tmp_path / "home", "s")
    (tmp_path / "asyncingest.toml").write_text('home = ["home"]\noutput_dir = "from-file"\n')
    cli("--write")
    monkeypatch.setenv("ASYNCINGEST_OUTPUT_DIR", "from-variable")
    cli("--write")
    cli("--write", "--output-dir", "from-flag")
    written = {path.parent.name for path in tmp_path.glob("*/candidates.jsonl")}
    assert written == {"from-file", "from-variable", "from-flag"}


def test_paths_in_the_file_start_at_the_file_however_it_was_saved(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/a.toml").write_bytes(b'\xef\xbb\xbfoutput_dir = "ledger"\r\nmax_text = 0\r\n')
    settings = load_settings(tmp_path / "etc/a.toml")
    assert (settings.output_dir, settings.max_text) == (tmp_path / "etc/ledger", 0)


@pytest.mark.parametrize(
    ("arguments", "toml", "named"),
    [
        (["--wirte"], "", "--wirte"),
        (["--concurrency", "0"], "", "--concurrency"),
        (["--only", "emacs"], "", "emacs"),
        (["--config", "missing.toml"], "", "missing.toml"),
        ([], "concurency = 4", "concurency"),
        ([], "[privacy]\nterm = []", "term"),
        ([], 'workers = "many"', "workers"),
        ([], "workers = ", "line"),
        ([], 'output_dir = ""', "output_dir"),
        (["--write"], "[privacy.patterns]\nticket = '(open'", "ticket"),
    ],
)
def test_a_mistake_is_a_usage_error_that_names_it(tmp_path, arguments, toml, named):
    (tmp_path / "asyncingest.toml").write_text(toml + "\n")
    done = cli("--home", tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in json.loads(done.stderr.splitlines()[-1])["message"]


def test_a_missing_path_stops_the_run_and_an_empty_home_says_where_it_looked(tmp_path):
    assert cli("--home", tmp_path, "--codex-dir", "nowhere").returncode == 1
    done = cli("--home", tmp_path)
    assert done.returncode == 0
    assert "~/.omp/agent/sessions" in done.stderr
    assert str(tmp_path) not in done.stderr


def test_the_example_file_gives_the_defaults(tmp_path):
    shutil.copy(ROOT / "config/asyncingest.toml", tmp_path)
    assert load_settings() == Settings()


def test_every_setting_and_command_is_documented():
    settings = (ROOT / "docs/configuration.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in settings] == []
    commands = (ROOT / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_json(name):
    assert "--json" in cli(name, "--help").stdout


def test_a_path_needs_no_command_but_a_mistyped_command_is_no_path(tmp_path):
    write_session(tmp_path / "backup", "s")
    assert json.loads(cli("backup").stdout)["processed"] == 1
    assert "No such command" in cli("serch").stderr
