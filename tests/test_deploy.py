"""Each file under deploy/ goes through its own validator, which must also refuse a spoilt copy."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from edge.config import load_config

DEPLOY = Path(__file__).parents[1] / "deploy"
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


def run(program, *arguments, **options):
    if not (found := shutil.which(program, path=PATH)):
        pytest.skip(f"needs {program}")
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run([found, *arguments], check=False, **output, **options)


def test_systemd_accepts_the_unit(tmp_path):
    def faults(text):
        (tmp_path / "edge.service").write_text(text.replace("/opt/edge", sys.prefix))
        done = run("systemd-analyze", "verify", tmp_path / "edge.service")
        return done.returncode or "edge.service" in done.stdout

    unit = (DEPLOY / "systemd/edge.service").read_text()
    assert not faults(unit)
    assert faults(unit.replace("WatchdogSec", "Watchdog"))


def test_udev_accepts_the_rules(tmp_path):
    if not shutil.which("udevadm") or run("unshare", "--mount", "true").returncode:
        pytest.skip("needs udevadm, and the right to make a mount namespace")

    def remarks(text):
        """`udevadm test` acts on what it reads, so it sees these rules alone, and no real /dev."""
        (tmp_path / "99-edge.rules").write_text(text)
        script = """
            for folder in /run /dev /etc/udev /usr/lib/udev; do mount -t tmpfs none $folder; done
            mkdir /etc/udev/rules.d && cp 99-edge.rules /etc/udev/rules.d
            udevadm test /sys/class/mem/zero"""
        said = run("unshare", "--mount", "sh", "-ec", script, cwd=tmp_path).stdout
        assert "Reading rules file: /etc/udev/rules.d/99-edge.rules" in said
        return "99-edge.rules:" in said

    rules = (DEPLOY / "udev/99-edge-realsense.rules").read_text()
    assert not remarks(rules)
    assert remarks(rules.replace("SUBSYSTEMS==", "SUBSYSTEMS="))


@pytest.mark.parametrize("name", ["cuda", "jetson"])
def test_hadolint_accepts_the_container_file_and_it_copies_all_that_a_wheel_needs(name):
    text = (DEPLOY / f"containers/{name}.Dockerfile").read_text()
    assert run("hadolint", "-", input=text).stdout == ""
    assert run("hadolint", "-", input=text.replace("\nCOPY ", "\nCOPI ")).returncode
    packages = {file.parent.name for file in DEPLOY.parent.glob("*/__init__.py")}
    for package in packages - {"tests", "research"}:
        assert f"COPY {package} " in text


def test_the_manifests_fit_the_kubernetes_schemas_and_probe_the_configured_port(tmp_path):
    def valid(text):
        (tmp_path / "all.yaml").write_text(text)
        return run("kubernetes-validate", "--strict", tmp_path / "all.yaml").returncode == 0

    built = run("kustomize", "build", DEPLOY / "kubernetes").stdout
    assert valid(built)
    assert not valid(built.replace("hostNetwork", "hostNetworks"))

    (daemons,) = (found for found in yaml.safe_load_all(built) if found["kind"] == "DaemonSet")
    (container,) = daemons["spec"]["template"]["spec"]["containers"]
    metrics = load_config(DEPLOY / "kubernetes/edge.yaml").metrics
    assert container["readinessProbe"]["httpGet"]["port"] == metrics.port
    assert container["livenessProbe"]["tcpSocket"]["port"] == metrics.port


@pytest.mark.parametrize("file", ["containers/jetson.Dockerfile", "../docs/deployment.md"])
def test_a_jetson_gets_a_new_pip_before_pycuda_and_an_sdk_that_reads_db3(file):
    from nodes.capture.cameras.realsense_sdk import MIN_DB3_VERSION

    recipe = (DEPLOY / file).read_text().partition("--system-site-packages /opt/edge")[2]
    assert 0 < recipe.find("--upgrade pip") < recipe.find("'.[gpu")
    (release,) = re.findall(r"\bv(2)\.(\d+)\.\d+", (DEPLOY / file).read_text())
    assert tuple(map(int, release)) >= MIN_DB3_VERSION
