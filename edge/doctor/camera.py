"""Checks of a RealSense, from its cable up to its SDK."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.doctor.finding import Finding, Level
from edge.doctor.machine import Machine, may_write

USB_3_MBPS = 5000
BUILD_FROM_SOURCE = (
    "Build librealsense with -DFORCE_RSUSB_BACKEND=ON and its Python bindings, in the place of the "
    "pyrealsense2 wheel (docs/deployment.md)"
)


def check_camera(machine: Machine, serials: Sequence[str | None]) -> Iterator[Finding]:
    """Checks each plugged-in RealSense, and that the SDK finds the config's `serials`."""
    plugged = [
        product.parent
        for product in machine.glob("sys/bus/usb/devices/*/product")
        if "RealSense" in machine.read(product)
    ]
    level: Level = "fault" if serials else "note"
    if not (plugged or serials):
        yield Finding("camera", level, "no RealSense is plugged in")
    for device in plugged:
        yield _check_usb_speed(machine, device)
        yield _check_access(machine, device, level)
    if not machine.has_module("pyrealsense2"):
        if plugged or serials or machine.jetson:
            yield _missing_sdk(machine, level)
    elif plugged or serials:
        for serial in serials or [None]:
            yield _check_detection(machine, serial, bool(plugged), level)


def _check_usb_speed(machine: Machine, device: Path) -> Finding:
    name, speed = machine.read(device / "product"), machine.read(device / "speed")
    if float(speed or USB_3_MBPS) >= USB_3_MBPS:
        return Finding("usb", "ok", f"{name} is on USB 3")
    found = f"{name} has only {speed} Mbit/s, at which it offers few sizes and rates"
    return Finding("usb", "warning", found, "Use a USB 3 port and cable, with no hub")


def _check_access(machine: Machine, device: Path, level: Level) -> Finding:
    bus, number = (machine.read(device / name).zfill(3) for name in ("busnum", "devnum"))
    videos = (f"dev/{video.name}" for video in device.glob("*/video4linux/video*"))
    files = [machine.root / name for name in (f"dev/bus/usb/{bus}/{number}", *videos)]
    if not (denied := [machine.display_path(file) for file in files if not may_write(file)]):
        return Finding("permissions", "ok", "this user may open the camera")
    return Finding(
        "permissions",
        level,
        f"this user may not open the camera's {', '.join(denied)}",
        "Copy deploy/udev/99-edge-realsense.rules to /etc/udev/rules.d, sudo usermod -aG video "
        "$USER, log in again and replug the camera. A container must be given these devices",
    )


def _missing_sdk(machine: Machine, level: Level) -> Finding:
    if machine.processor == "aarch64" and machine.python == (3, 11):
        found = "pyrealsense2 is not installed, and has no aarch64 wheel for Python 3.11"
        return Finding("camera", level, found, "Install edge with Python 3.10 or 3.12")
    cure = "In edge's checkout, pip install '.[realsense]'"
    return Finding("camera", level, "pyrealsense2 is not installed", cure)


def _check_detection(machine: Machine, serial: str | None, plugged: bool, level: Level) -> Finding:
    if not (why := machine.why_no_camera(serial)):
        return Finding("camera", "ok", f"the SDK finds {serial or 'the camera'}")
    if "libusb" in why:
        return Finding("camera", level, "the SDK cannot load", "sudo apt install libusb-1.0-0")
    if plugged and why.startswith("no RealSense camera is plugged in"):
        found = "a RealSense is on the USB bus, but the SDK does not see it"
        if not machine.glob("sys/class/hidraw"):
            found += ": this kernel lacks hidraw, as JetPack 6's does"
            return Finding("camera", level, found, BUILD_FROM_SOURCE)
        return Finding("camera", level, found, "Mend any fault above, and replug the camera")
    if " free " in why and level == "fault":  # perhaps this config's own pipeline has it
        level = "warning"
    found, _, cure = why.rpartition(": ")
    return Finding("camera", level, found, cure[:1].upper() + cure[1:])
