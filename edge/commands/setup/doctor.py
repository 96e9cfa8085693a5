"""`edge doctor`."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.text import Text
from typer import Option

from edge.commands.flags.common import Json
from edge.commands.setup.init import READY
from edge.config import Config, load_config
from edge.display import printable
from edge.doctor.camera import check_camera
from edge.doctor.config import check_config, check_folders
from edge.doctor.finding import Finding
from edge.doctor.gpu import check_gpu
from edge.doctor.journal import check_journal
from edge.doctor.machine import Machine
from edge.doctor.onnxruntime import check_onnxruntime
from edge.doctor.runtimes import Details, check_runtimes
from engines.errors import InputError, PipelineError
from nodes.capture.cameras.realsense import RealSenseSource
from nodes.capture.cameras.source import CameraSource

LEVEL_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "fault": "bold red"}
NEWEST_TESTED_PYTHON = (3, 12)


def doctor(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Default: the ready warehouse.yaml.")
    ] = None,
    runtimes: Annotated[
        bool, Option("--runtimes", help="Instead, execute each runtime, check it and time it.")
    ] = False,
    salvage: Annotated[
        bool, Option("--salvage", help="Save all that can be read of a damaged journal.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check that this machine can run a config, and give the cure for each fault."""
    if runtimes and salvage:
        raise InputError("--runtimes does not look at the journal: give --salvage by itself")
    faults, console = list[Finding](), Console()
    machine, file = Machine(), config or READY / "warehouse.yaml"
    checks = _check_setup(machine, file, salvage=salvage)
    results = _check_runtimes(machine, file) if runtimes else ((found, {}) for found in checks)
    for finding, details in results:
        faults += [finding] * (finding.level == "fault")
        if as_json:
            print(json.dumps(finding._asdict() | details), flush=True)
        else:
            console.print(_format_finding(finding), soft_wrap=True)
    if faults:
        failed = list(dict.fromkeys(fault.check for fault in faults))
        config_is_bad = config and {"config", "model", "source", "ports"} & set(failed)
        raise (InputError if config_is_bad else PipelineError)(f"faults in: {', '.join(failed)}")


def _check_runtimes(machine: Machine, file: Path) -> Iterator[tuple[Finding, Details]]:
    config = load_config(file)
    finders = [source.camera.choice for source in config.sources if source.camera]
    return check_runtimes(machine, config.open_model(file.parent), finders)


def _check_setup(machine: Machine, file: Path, *, salvage: bool = False) -> Iterator[Finding]:
    yield _check_python(machine)
    config: Config | None = None
    actions = None
    try:
        config = load_config(file)
        with suppress(InputError):  # which `check_config` reports
            actions = config.open_model(file.parent).card.outcomes
        config = load_config(file, actions) if actions else config
    except InputError as error:
        yield Finding("config", "fault", str(error))
    if config:
        yield Finding("config", "ok", str(file))
        yield from check_config(config, file.parent)
        yield from check_folders(config)
        yield from check_journal(config.state_dir, mend=salvage)
    runtime, sources = (config.runtime, config.sources) if config else ("auto", ())
    cameras = [source for source in sources if isinstance(source, RealSenseSource)]
    yield from check_camera(machine, [camera.serial for camera in cameras if not camera.path])
    yield check_onnxruntime(machine, runtime, any(isinstance(s, CameraSource) for s in sources))
    # Last, since the camera's checks fork, which CUDA does not survive.
    yield from check_gpu(machine, runtime)


def _check_python(machine: Machine) -> Finding:
    found = f"Python {machine.version} on {machine.processor}, in {sys.prefix}"
    found += f"; {machine.jetson}" * bool(machine.jetson)
    if machine.python > NEWEST_TESTED_PYTHON:
        return Finding("python", "note", found, "If anything fails, use 3.10 to 3.12, as tested")
    return Finding("python", "ok", found)


def _format_finding(finding: Finding) -> Text:
    line = Text.assemble((f"{finding.level:8}", LEVEL_STYLES[finding.level]), f"{finding.check:12}")
    line.append(printable(finding.found))
    return line.append(f"\n{'cure: ':>20}{printable(finding.cure)}" * bool(finding.cure))
