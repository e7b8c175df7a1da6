"""The built package works outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile

import asyncingest
from tests.support import ROOT


def test_the_wheel_alone_ingests_the_examples(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    script = "import asyncingest.cli.main as m; print(m.__file__); m.main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "--home", ROOT / "examples/home", "--write", "--workers=1"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
        capture_output=True,
        text=True,
    )
    [module] = [line for line in done.stdout.splitlines() if line.endswith(".py")]
    [summary] = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert module.startswith(str(tmp_path))
    with asyncingest.Ledger.open(tmp_path / ".agent/kb-ingest") as ledger:
        assert len(list(ledger.candidates())) == summary["candidates"] > 0
