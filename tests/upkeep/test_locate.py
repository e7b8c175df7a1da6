import json
import shutil

from tests.support import cli, rows, write_session


def locate(*arguments):
    done = cli("locate", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_episode_is_found_where_it_was_after_a_move_and_in_an_archive(tmp_path):
    home = tmp_path / "home"
    path = write_session(home, "s")
    write_session(home, "other", "Something else. " * 10)
    cli("--home", home, "--write")
    candidates = rows(tmp_path / ".agent/kb-ingest/candidates.jsonl")
    key = next(row["episode_key"][:10] for row in candidates if "export" in row["text"])
    found = locate(key, "--home", home)
    assert (found["path"], found["lines"], found["project"]) == (str(path), [2, 3], "/srv/shop")

    moved = path.rename(path.with_name("moved.jsonl"))
    assert locate(key, "--home", home)["path"] == str(moved)

    archive = shutil.make_archive(tmp_path / "backup", "gztar", home)
    moved.unlink()
    assert cli("locate", key, "--home", home).returncode == 1
    found = locate(key, archive)
    assert (found["path"], found["member"].split("/")[-1]) == (archive, "moved.jsonl")


def test_the_key_of_a_failed_source_in_the_log_leads_to_its_file(tmp_path):
    path = write_session(tmp_path / "home", "s")
    path.write_bytes(b"This is no session.\nNor is this.\n")
    done = cli("--home", tmp_path / "home", "--write")
    assert done.returncode == 3
    [event] = [
        e for e in map(json.loads, done.stderr.splitlines()) if e["event"] == "source_failed"
    ]
    assert locate(event["source_key"], "--home", tmp_path / "home")["path"] == str(path)
