import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml

from deploy.stack import DEPLOY, MODEWATCH
from tests.manual import ROOT, commands


def check(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize("name", ["alerts", "chosen-mode", "slow-feeds"])
def test_each_rule_fires_stays_quiet_and_clears(name, program):
    check(program("promtool"), "test", "rules", DEPLOY / "prometheus" / f"{name}.test.yml")


def rules(name):
    (group,) = yaml.safe_load((DEPLOY / "prometheus" / name).read_text())["groups"]
    return {rule["alert"] for rule in group["rules"]}


@pytest.mark.parametrize("fires", [True, False])
@pytest.mark.parametrize("tick_s", [10, 3600])
def test_each_rule_has_cases_for_a_fast_feed_and_an_hourly_one(tick_s, fires):
    checked = {
        check["alertname"]
        for file in DEPLOY.glob("prometheus/*.test.yml")
        for case in yaml.safe_load(file.read_text())["tests"]
        for series in case.get("input_series", ())
        if "tick_length" in series["series"] and series["values"].startswith(f"{tick_s}x")
        for check in case["alert_rule_test"]
        if bool(check.get("exp_alerts")) == fires
    }
    assert checked == rules("alerts.yml") | rules("chosen-mode.yml")


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (ROOT / "docs" / "alerts.md").read_text()
    assert set(re.findall(r"`(Modewatch\w+)`", manual)) == rules("alerts.yml")


def test_the_monitoring_configuration_is_valid(program):
    config = DEPLOY / "prometheus" / "prometheus.yml"
    check(program("promtool"), "check", "config", "--syntax-only", config)
    check(program("amtool"), "check-config", DEPLOY / "alertmanager" / "alertmanager.yml")


@pytest.fixture
def compose(program, tmp_path):
    """A checkout in which the manual has made its settings, and the manual's further commands."""
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    settings, rest = commands("operations.md", "docker compose").split("\nEND\n")
    check("sh", "-e", input=f"{settings}\nEND", cwd=tmp_path)
    lines = [shlex.split(line) for line in rest.replace("\\\n", "").splitlines()]
    start = [program("docker-compose"), *lines[0][2:4]]
    return start, [line[4:] for line in lines]


def test_the_compose_file_and_its_commands_are_valid(compose, modewatch, tmp_path):
    start, (run, up) = compose
    stack = json.loads(check(*start, "config", "--format=json", cwd=tmp_path, env={}))
    at = run.index("service")
    for arguments in (run[:at], up):
        check(*start, *arguments, "--help", cwd=tmp_path, env={})
    ours = [stack["services"][name]["command"] for name in ("service", "worker")]
    for arguments in (*ours, run[at + 1 :]):
        modewatch(*arguments, "--help")
    ports = [port for service in stack["services"].values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    (secret,) = stack["services"]["prometheus"]["secrets"]
    assert stack["secrets"][secret["source"]]["environment"] == "MODEWATCH_READ_TOKEN"
    assert secret["target"] in (DEPLOY / "prometheus" / "prometheus.yml").read_text()


def test_compose_demands_each_secret_and_the_time_zone(compose, tmp_path):
    file = tmp_path / "deploy" / ".env"
    assert file.stat().st_mode & 0o077 == 0
    assert ".env" in (ROOT / "deploy" / ".gitignore").read_text().split()
    lines = file.read_text().splitlines()
    for line in lines:
        file.write_text("\n".join(other for other in lines if other != line))
        done = subprocess.run([*compose[0], "config"], cwd=tmp_path, env={}, capture_output=True)
        assert done.returncode and line.split("=")[0].encode() in done.stderr


def test_the_image_is_given_all_that_the_package_is_made_of():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {"pyproject.toml", "constraints.txt", project["project"]["readme"]}
    needed |= set(project["tool"]["setuptools"]["package-dir"].values())
    copied = re.findall(r"^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    let_in = re.findall("^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    assert set(" ".join(copied).split()) == set(let_in) == needed


def test_the_systemd_units_and_their_commands_are_valid(program, modewatch, tmp_path):
    for unit in (DEPLOY / "systemd").iterdir():
        text = unit.read_text().replace("/opt/modewatch/bin/modewatch", str(MODEWATCH))
        (tmp_path / unit.name).write_text(text)
        modewatch(*re.search(r"ExecStart=\S+ (.*)", text)[1].split(), "--help")
    script = commands("operations.md", "systemctl")
    check("sh", "-n", input=script)
    units = [tmp_path / f"{name}.service" for name in script.split("--now")[1].split()]
    assert "modewatch" not in check(program("systemd-analyze"), "verify", *units)
    options = modewatch("serve", "--help").stdout
    for name in re.findall(r"^MODEWATCH_(\w+)=", script, re.M):
        assert f"--{name.lower()} " in options


def test_each_guarantee_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "guarantees.md").read_text()))
    source = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    assert len(named) > 20
    assert named - set(re.findall(r"def (test_\w+)", source)) == set()


def test_the_broker_says_what_it_lacks(tmp_path):
    command = [sys.executable, DEPLOY / "kafka" / "broker", tmp_path, "9"]
    result = subprocess.run(command, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (result.returncode, "java is not on PATH" in result.stderr) == (1, True)
