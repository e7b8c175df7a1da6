"""`--metrics-file`, and the examples in config/, by the real tools where they are installed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.engine.waiting import eventually, running
from tests.support import ANSWER, ASK, COMMAND, ROOT, cli, jsonl, write_session

CONFIG = ROOT / "config"


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"no {tool}")


def check(*command, **options):
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture
def summary():
    session = write_session(Path("home"), "s", f"{ASK} Ask pat@corp-mail.net.", ANSWER)
    session.with_name("cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    drifted = write_session(Path("home"), "drifted")
    drifted.write_bytes(drifted.read_bytes() + jsonl(*[{"type": "hologram"}] * 20))
    return json.loads(cli("--home=home", "--write", "--metrics-file=kb.prom").stdout)


def samples():
    families = text_string_to_metric_families(Path("kb.prom").read_text())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_the_metrics_are_those_of_the_summary(summary):
    found = samples()
    assert found["asyncingest_sources", "processed"] == summary["processed"] == 2
    assert found["asyncingest_sources", "failed"] == summary["failed"] == 1
    assert found["asyncingest_candidates",] == summary["candidates"]
    assert found["asyncingest_format_drifted", "omp"] == 1
    assert found["asyncingest_stage_seconds", "read"] > 0
    redactions = {key[1]: n for key, n in found.items() if key[0] == "asyncingest_redactions"}
    assert redactions == summary["redactions"] != {}


def test_the_file_is_replaced_whole_and_only_by_a_run_that_finishes(summary):
    before = Path("kb.prom").read_text()
    assert cli("--home=missing", "--metrics-file=kb.prom").returncode == 1
    assert Path("kb.prom").read_text() == before
    with open("kb.prom") as scraping:
        cli("--home=home", "--metrics-file=kb.prom")
        assert scraping.read() == before
    assert samples()["asyncingest_dry_run",] == 1
    assert list(Path().glob("kb.prom*")) == [Path("kb.prom")]


@pytest.mark.parametrize("path", ["missing/kb.prom", "home", "link.prom"])
def test_a_path_that_cannot_be_written_is_refused_before_the_run(path):
    Path("link.prom").symlink_to(write_session(Path("home"), "s"))
    done = cli("--home=home", "--write", "--metrics-file", path)
    assert (done.returncode, "--metrics-file" in done.stderr) == (2, True)
    assert not Path(".agent").exists()


def test_the_page_and_the_alerts_name_the_real_metrics(summary):
    def named_in(path):
        return set(re.findall(r"asyncingest_\w+", path.read_text()))

    real = {key[0] for key in samples()}
    assert named_in(ROOT / "docs/operations.md") == real
    assert named_in(CONFIG / "alerts.yml") <= real


@needs("promtool")
def test_promtool_accepts_the_metrics_and_the_examples(summary):
    check("promtool", "check", "metrics", input=Path("kb.prom").read_text())
    assert "5 rules found" in check("promtool", "check", "config", CONFIG / "prometheus.yml")


@needs("promtool")
def test_the_alerts_fire_on_trouble_and_not_otherwise():
    def case(firing, **series):
        healthy = {"last_run_timestamp_seconds": "0+60x120", "candidates": "100x120"}
        inputs = [
            {"series": f"asyncingest_{name}", "values": values}
            for name, values in (healthy | series).items()
        ]
        expected = [{"labels": f'{{alertname="Asyncingest{firing}"}}', "value": 1}]
        query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "2h"}
        query["exp_samples"] = expected if firing else []
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [query]}

    cases = [
        case(None, dry_run="0x120", damaged_lines="0x120"),
        case("Stale", last_run_timestamp_seconds="0x120"),
        case("Stale", dry_run="1x120"),
        case("SourcesFailing", **{'sources{state="failed"}': "1x120"}),
        case("FormatDrifted", **{'format_drifted{tool="omp"}': "1"}),
        case("LedgerDamaged", damaged_lines="2 0x119"),
        case("LedgerShrank", candidates="100x60 50x60"),
    ]
    suite = {"rule_files": [str(CONFIG / "alerts.yml")], "tests": cases}
    Path("suite.yml").write_text(yaml.safe_dump(suite))
    check("promtool", "test", "rules", "suite.yml")


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = (CONFIG / "asyncingest.service").read_text()
    copy = tmp_path / "asyncingest.service"
    copy.write_text(unit.replace("/usr/local/bin/asyncingest", f"{sys.executable} -m asyncingest"))
    assert "asyncingest" not in check("systemd-analyze", "verify", copy)


def test_the_units_command_line_runs(tmp_path):
    unit = (CONFIG / "asyncingest.service").read_text().replace("\\\n", "")
    words = re.search(r"ExecStart=\S+(.*)", unit)[1].split()
    write_session(Path("home"), "s")
    Path("asyncingest.toml").write_text('home = ["home"]\n')
    with running(*COMMAND, *(Path(word).name for word in words)) as service:
        eventually(lambda: service.poll() or Path("ledger/candidates.jsonl").exists())
        service.terminate()
        assert service.wait(timeout=60) == 0
    assert Path("asyncingest.prom").exists()
