"""The checks of a Jetson and a RealSense, against a made-up root folder. They have met neither."""

import os
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from edge.doctor.camera import check_camera
from edge.doctor.gpu import check_gpu
from edge.doctor.machine import Machine
from edge.doctor.onnxruntime import check_onnxruntime
from nodes.capture.cameras import why_no_camera

USB = "sys/bus/usb/devices/2-1"
JETSON = {
    "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
    "usr/lib/python3.10/dist-packages/tensorrt/__init__.py": "",
    "usr/local/cuda/bin/nvcc": "",
    "dev/nvmap": "",
    "dev/dri/renderD128": "",
    "sys/devices/system/cpu/cpu1/online": "1\n",
    f"{USB}/product": "Intel(R) RealSense(TM) Depth Camera 455 \n",
    f"{USB}/speed": "5000\n",
    f"{USB}/busnum": "2\n",
    f"{USB}/devnum": "4\n",
    f"{USB}/2-1:1.0/video4linux/video0/name": "",
    "dev/bus/usb/002/004": "",
    "dev/video0": "",
}
MODULES = {"tensorrt", "pycuda", "pyrealsense2"}


@pytest.fixture
def jetson():
    """One on which all is well."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        root = Path(folder)
        for name, text in JETSON.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for path in (root, *root.rglob("*")):
            path.chmod(0o777)
        nvcc = str(root / "usr/local/cuda/bin")
        yield Machine(
            root,
            (3, 10),
            "aarch64",
            nvcc,
            MODULES.__contains__,
            release_of={"cuda-bindings": "12.9.1"}.get,
            driver_cuda=lambda: 12,
            why_no_gpu=lambda: None,
            why_no_camera=lambda _: "",
        )


def troubles(machine, runtime="tensorrt", serials=(None,)):
    findings = [*check_camera(machine, serials), *check_gpu(machine, runtime)]
    return [f"{f.level} {f.check}: {f.found} => {f.cure}" for f in findings if f.level != "ok"]


def without(machine, *modules):
    return replace(machine, has_module=(MODULES - set(modules)).__contains__)


@contextmanager
def as_a_user():
    usual = os.geteuid()
    os.seteuid(usual or 65534)
    try:
        yield
    finally:
        os.seteuid(usual)


def test_a_jetson_that_is_set_up_has_no_trouble(jetson):
    assert jetson.jetson == "JetPack 6, Jetson Linux 36.4.3"
    with as_a_user():
        assert troubles(jetson) == []


def test_a_plain_virtual_environment_hides_tensorrt(jetson):
    (trouble,) = troubles(without(jetson, "tensorrt"))
    assert "fault tensorrt" in trouble and "hides it" in trouble
    assert "/usr/bin/python3.10 -m venv --system-site-packages" in trouble


def test_another_python_has_neither_tensorrt_nor_a_realsense_wheel(jetson):
    camera, tensorrt = troubles(
        replace(without(jetson, "tensorrt", "pyrealsense2"), python=(3, 11))
    )
    assert "no aarch64 wheel for Python 3.11 => Install edge with Python 3.10 or 3.12" in camera
    assert "this is Python 3.11" in tensorrt and "/usr/bin/python3.10" in tensorrt


def test_pycuda_needs_nvcc_on_the_path(jetson):
    bare = replace(without(jetson, "pycuda"), path="/nowhere")
    nvcc, pycuda = troubles(bare)
    assert "export PATH=/usr/local/cuda/bin:$PATH" in nvcc and "'.[gpu]'" in pycuda
    (jetson.root / "usr/local/cuda/bin/nvcc").unlink()
    assert "apt install nvidia-jetpack" in troubles(bare)[0]


def test_jetpack_6_needs_the_bindings_for_cuda_12(jetson):
    (trouble,) = troubles(replace(jetson, release_of={"cuda-bindings": "13.0.1"}.get))
    assert trouble.startswith("warning gpu") and "cuda-bindings<13" in trouble


def test_what_is_made_for_cuda_13_needs_a_driver_that_has_it(jetson):
    (jetson.root / "etc/nv_tegra_release").unlink()
    (jetson.root / "proc/driver/nvidia/gpus/0").mkdir(parents=True)
    nvcc = jetson.root / "usr/local/cuda/bin/nvcc"
    nvcc.write_text("#!/bin/sh\necho Cuda compilation tools, release 13.0, V13.0.88")
    pc = replace(
        jetson,
        has_module={"tensorrt_rtx", "pycuda", "pyrealsense2"}.__contains__,
        release_of={"cuda-bindings": "12.9.1", "tensorrt-rtx-cu13": "1.7.1"}.get,
    )
    tensorrt, compiler = troubles(pc)
    assert tensorrt.startswith("fault tensorrt") and tensorrt.endswith("tensorrt-rtx-cu12")
    assert "fault nvcc: nvcc compiles for CUDA 13, but the driver has CUDA 12" in compiler
    assert troubles(replace(pc, driver_cuda=lambda: 13)) == []


def test_a_pycuda_that_the_old_pip_built_is_to_be_built_again(jetson):
    why = "CUDA does not start (initialization of _driver raised unreported exception)"
    (trouble,) = troubles(replace(jetson, why_no_gpu=lambda: why))
    assert "another NumPy" in trouble and "--upgrade pip" in trouble and "no-cache-dir" in trouble


def test_cuda_needs_the_group_render_by_its_number(jetson):
    (device := jetson.root / "dev/dri/renderD128").chmod(0)
    with as_a_user():
        (trouble,) = troubles(jetson)
    assert "/dev/dri/renderD128" in trouble and f"--group-add {device.stat().st_gid}" in trouble


@pytest.mark.parametrize(
    ("runtime", "cameras", "level"),
    [
        ("onnxruntime", False, "fault"),
        ("numba", True, "fault"),
        ("auto", True, "warning"),
        ("tensorrt", True, "note"),
        ("auto", False, "note"),
    ],
)
def test_onnx_runtime_that_aborts_is_put_down_to_offline_cores(jetson, runtime, cameras, level):
    broken = replace(jetson, why_no_onnxruntime=lambda: "ONNX Runtime does not start")
    assert "nvpmodel" not in check_onnxruntime(broken, runtime, cameras).cure
    (jetson.root / "sys/devices/system/cpu/cpu1/online").write_text("0\n")
    finding = check_onnxruntime(broken, runtime, cameras)
    assert finding.level == level and "cpu1 offline" in finding.found and "nvpmodel" in finding.cure


def test_a_camera_that_the_sdk_cannot_see_is_put_down_to_hidraw_only_if_that_is_lacking(jetson):
    if not why_no_camera(None):
        pytest.skip("needs a machine with no RealSense")
    blind = replace(jetson, why_no_camera=why_no_camera)
    (trouble,) = troubles(blind)
    assert "lacks hidraw" in trouble and "FORCE_RSUSB_BACKEND" in trouble
    (jetson.root / "sys/class/hidraw").mkdir(parents=True)
    assert "hidraw" not in troubles(blind)[0]


def test_a_slow_cable_and_closed_devices_are_named(jetson):
    (jetson.root / USB / "speed").write_text("480\n")
    for device in ("video0", "nvmap"):
        (jetson.root / "dev" / device).chmod(0)
    with as_a_user():
        cable, camera, gpu = troubles(jetson)
    assert cable.startswith("warning usb") and "USB 3" in cable
    assert "camera's /dev/video0 =>" in camera and "udev" in camera
    assert "/dev/nvmap" in gpu and "usermod" in gpu


def test_a_lack_is_a_fault_only_where_the_config_needs_it(jetson):
    bare = without(jetson, *MODULES)
    for runtime, level in {"auto": "warning", "numba": "note", "tensorrt": "fault"}.items():
        camera, *gpu = (trouble.split()[0] for trouble in troubles(bare, runtime, serials=()))
        assert (camera, set(gpu)) == ("note", {level})
