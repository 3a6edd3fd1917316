import os
import shutil
import subprocess
import sys

import pytest

from deploy.stack import DEPLOY, MODEWATCH


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize("name", ["alerts", "chosen-mode"])
def test_each_rule_fires_stays_quiet_and_clears(name, program):
    check(program("promtool"), "test", "rules", DEPLOY / "prometheus" / f"{name}.test.yml")


def test_the_monitoring_configuration_is_valid(program):
    config = DEPLOY / "prometheus" / "prometheus.yml"
    check(program("promtool"), "check", "config", "--syntax-only", config)
    check(program("amtool"), "check-config", DEPLOY / "alertmanager" / "alertmanager.yml")


def test_the_compose_file_is_valid_and_demands_its_secrets():
    compose = shutil.which("docker-compose") or pytest.skip("docker-compose is not on PATH")
    command = [compose, "--file", DEPLOY / "compose.yaml", "config", "--quiet"]
    check(*command, env={"MODEWATCH_TOKEN": "a", "GRAFANA_PASSWORD": "b"})
    assert subprocess.run(command, env={"GRAFANA_PASSWORD": "b"}, capture_output=True).returncode


def test_systemd_finds_nothing_to_mend_in_the_units(tmp_path):
    analyze = shutil.which("systemd-analyze") or pytest.skip("systemd-analyze is not on PATH")
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/modewatch/bin/modewatch", str(MODEWATCH))
        (tmp_path / unit.name).write_text(text)
    assert "modewatch" not in check(analyze, "verify", *tmp_path.iterdir())


def test_the_broker_says_what_it_lacks(tmp_path):
    command = [sys.executable, DEPLOY / "kafka" / "broker", tmp_path, "9"]
    result = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (result.returncode, "java is not on PATH" in result.stderr) == (1, True)
