import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import COMMAND, ROOT


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_leads_from_the_examples_to_a_passing_lint():
    shutil.copytree(ROOT / "examples", "examples")
    steps = blocks("tutorial.md", "sh")
    script = f'asyncingest() {{ {shlex.join(COMMAND)} "$@"; }}\n{steps}'
    result = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outputs = map(json.loads, result.stdout.splitlines())
    _, status, words, error, chinese, shown, preview, written, lint, _, covered = outputs

    assert status["sources"] == 5
    assert words["hits"][0]["episode_key"] == shown["episodes"][0]["episode_key"]
    assert words["hits"][0]["duplicates"] == 1
    assert "cart" in error["hits"][0]["summary"]
    assert "连接池" in chinese["hits"][0]["snippet"]
    assert (preview["dry_run"], written["dry_run"]) == (True, False)
    assert lint == {"ok": True, "raw_files": 2, "notes": 3, "errors": []}
    assert covered["episodes"][0]["note_matches"] == sorted(p["slug"] for p in written["pages"])

    kept = b"".join(p.read_bytes() for p in Path("tutorial/wiki").rglob("*") if p.is_file())
    for private in (b"not-a-real-password", b"/home/dev", b"shop.internal", b"10.20.0.15"):
        assert private not in kept

    python = [sys.executable, "-c", blocks("search.md", "python")]
    assert "report job" in subprocess.check_output(python, cwd="tutorial/wiki", text=True)
