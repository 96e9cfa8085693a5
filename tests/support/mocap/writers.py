"""Files as other programs write them."""

import json
import struct

import ezc3d
import numpy as np

from tests.support.mocap.motion import relative, tracks


def cell(value):
    return "" if np.isnan(value) else f"{value:.5f}"


def joints_rows(t, points, **texts):
    header = ["t", *(f"{name}_{axis}" for name in points for axis in "xyz"), *texts]
    values = np.column_stack([t, *points.values()])
    return [header] + [
        [*map(cell, row), *(column[i] for column in texts.values())] for i, row in enumerate(values)
    ]


def write_rows(path, rows, delimiter=","):
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def write_joints(path, take, system="standard", **texts):
    return write_rows(path, joints_rows(take.t, tracks(take.xyz, system), **texts))


def write_bvh(path, joints, rate, order="ZXY"):
    local, text, channels = relative(joints), ["HIERARCHY"], []

    def describe(name, word):
        offset, rotation = local[name]
        turns = " ".join(f"{axis}rotation" for axis in order)
        text.extend([f"{word} {name}", "{", "OFFSET 0 1 0"])
        text.append(f"CHANNELS 6 Xposition Yposition Zposition {turns}")
        channels.extend([offset, rotation.as_euler(order, degrees=True)])
        children = [child for child, (_, parent) in joints.items() if parent == name]
        for child in children:
            describe(child, "JOINT")
        text.append("}" if children else "End Site { OFFSET 0 1 0 } }")

    describe(next(iter(joints)), "ROOT")
    rows = np.hstack(channels)
    text += ["MOTION", f"Frames: {len(rows)}", f"Frame Time: {1 / rate:.6f}"]
    return write_rows(path, [[line] for line in text] + [map(cell, row) for row in rows], " ")


def write_trc(path, t, points, units):
    rate = round(1 / (t[1] - t[0]))
    rows = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [rate, rate, len(t), len(points), units],
        ["Frame#", "Time", *(each for name in points for each in (name, "", ""))],
        ["", "", *(f"{axis}{i + 1}" for i in range(len(points)) for axis in "XYZ")],
        [],
    ]
    rows += [[i, *row] for i, row in enumerate(joints_rows(t, points)[1:], 1)]
    return write_rows(path, rows, "\t")


def write_c3d(path, points, rate, units, lost=None):
    """By another library than the one that reads it. `lost`, (frames, points), has no residual."""
    file, xyz = ezc3d.c3d(), np.stack(list(points.values()), axis=1)
    for key, value in {"RATE": [rate], "LABELS": list(points), "UNITS": [units]}.items():
        file["parameters"]["POINT"][key]["value"] = value
    file["data"]["points"] = np.concatenate([xyz, np.ones_like(xyz[..., :1])], axis=-1).T
    if lost is not None:
        file["data"]["meta_points"]["residuals"] = np.where(lost, -1.0, 0.5).T[None]
    file.write(str(path))
    return path


def write_motive(path, t, skeletons, space="Global", turns="Quaternion", parents=False):
    """skeletons: for each person, what `express` gives, in millimetres."""
    headings = [
        ["", "", "", "", "", "Frame"],
        ["Type", "Name", "ID", "Parent", "", "Time (Seconds)"],
    ]
    columns = [np.arange(len(t)), t]
    for person, joints in skeletons.items():
        for name, (offset, rotation) in relative(joints).items():
            track, parent = joints[name]
            angles = rotation.as_quat() if turns == "Quaternion" else rotation.as_euler(turns, True)
            bone = ["Bone", f"{person}:{name}", "1", f"{person}:{parent}" if parent else ""]
            headings += [[*bone, "Rotation", a] for a in ("XYZW" if len(turns) > 3 else turns)]
            headings += [[*bone, "Position", axis] for axis in "XYZ"]
            columns += [angles, offset if space == "Local" else track]
    # A marker with a bone's name, which must not be taken for it.
    headings += [["Bone Marker", f"{person}:LShin", "2", "", "Position", axis] for axis in "XYZ"]
    columns.append(np.ones((len(t), 3)))
    rows = [row for row in zip(*headings, strict=True) if parents or row[1] != "Parent"]
    top = "Format Version,1.23,Take Name,shift,Take Notes,,Export Frame Rate,10.000000"
    top += f",Rotation Type,{turns},Length Units,Millimeters,Coordinate Space,{space}"
    return write_rows(path, [[top], [], *rows, *(map(cell, r) for r in np.column_stack(columns))])


def pack_c3d(path, parameters, values, points=0, analog=0, frames=None, scale=-1, cpu="intel"):
    """Byte by byte, for what no library will write. `values`, (frames, any), follow at block 9.

    `frames` are the header's first and last. A parameter is a float, or a list of words or names.
    """
    order = ">" if cpu == "mips" else "<"

    def floats(numbers):
        if cpu == "dec":
            return (np.array(numbers, "<f4") * 4).reshape(-1, 1).view("<u2")[:, ::-1].tobytes()
        return np.array(numbers, f"{order}f4").tobytes()

    def entry(name, group, body):
        offset = struct.pack(f"{order}h", len(body) + 3)
        return struct.pack("bb", len(name), group) + name.encode() + offset + body + b"\0"

    groups = list(dict.fromkeys(key.split(":")[0] for key in parameters))
    section = bytes([1, 80, 7, 84 + ("intel", "dec", "mips").index(cpu)])
    section += b"".join(entry(group, -number, b"") for number, group in enumerate(groups, 1))
    for key, value in parameters.items():
        if isinstance(value, float):
            body = bytes([4, 0]) + floats(value)
        elif isinstance(value[0], str):
            body = bytes([255, 2, 32, len(value)]) + b"".join(v.encode().ljust(32) for v in value)
        else:
            body = bytes([2, 1, len(value)]) + np.array(value, f"{order}u2").tobytes()
        group, name = key.split(":")
        section += entry(name, groups.index(group) + 1, body)
    header = struct.pack(f"{order}BB5H", 2, 80, points, analog, *frames or (1, len(values)), 0)
    header += (
        floats(scale) + struct.pack(f"{order}HH", 9, analog) + floats(parameters["POINT:RATE"])
    )
    data = floats(values) if scale < 0 else np.round(values / scale).astype(f"{order}i2").tobytes()
    padding = bytes(-len(data) % 512)
    path.write_bytes(header.ljust(512, b"\0") + section.ljust(7 * 512, b"\0") + data + padding)
    return path


def write_nexus(path, points, rate, first=1, velocities=False):
    """With a table of force plates before the markers, and one of angles after them."""
    axes = ["X", "Y", "Z", *["X'", "Y'", "Z'"] * velocities]
    units = ["mm"] * 3 + ["mm/s"] * 3 * velocities
    values = np.hstack([np.tile(track, 1 + velocities) for track in points.values()])
    rows = [["Devices"], [1000], ["", "", "Plate - Force"], ["Frame", "Sub Frame", "Fx"]]
    rows += [["", "", "N"], *([first + i // 100, i % 100, 0.5] for i in range(300)), []]
    rows += [["Trajectories"], [rate]]
    rows += [["", "", *(each for name in points for each in [name, *[""] * (len(axes) - 1)])]]
    rows += [["Frame", "Sub Frame", *axes * len(points)], ["", "", *units * len(points)]]
    rows += [[frame, 0, *map(cell, row)] for frame, row in enumerate(values, first)]
    rows += [[], ["Model Outputs"], [rate], ["", "", "LKneeAngles"]]
    rows += [["Frame", "Sub Frame", "X", "Y", "Z"], ["", "", "deg", "deg", "deg"], [1, 0, 4, 5, 6]]
    return write_rows(path, rows)


def write_qualisys(path, t, points, times=False, headings=False):
    rows = [
        ["NO_OF_FRAMES", len(t)],
        ["NO_OF_MARKERS", len(points)],
        ["FREQUENCY", round(1 / (t[1] - t[0]))],
        ["DESCRIPTION", "--"],
        ["TIME_STAMP", "2026-01-05, 09:00:00.000", 100.5],
        ["DATA_INCLUDED", "3D"],
        ["MARKER_NAMES", *points],
        ["TRAJECTORY_TYPES", *["Measured"] * len(points)],
    ]
    header = ["Frame", "Time", *(f"{name} {axis}" for name in points for axis in "XYZ"), ""]
    body = [header] * headings + [[i, *row] for i, row in enumerate(joints_rows(t, points)[1:], 1)]
    return write_rows(path, rows + [row[0 if times else 2 :] for row in body], "\t")


def write_mvnx(path, t, points):
    """With a calibration pose before the frames, and a prop after the body's positions."""
    values = np.hstack([*points.values(), np.full((len(t), 3), 9)])
    frames = [(0, "tpose", values[0] + 1), *zip(t * 1000, ["normal"] * len(t), values, strict=True)]
    text = '<?xml version="1.0" encoding="UTF-8"?>\n'
    text += '<mvnx xmlns="http://www.xsens.com/mvn/mvnx" version="4"><subject><segments>'
    text += "".join(f'<segment label="{name}"><points/></segment>' for name in points)
    text += "</segments><frames>\n"
    for ms, kind, row in frames:
        text += f'<frame time="{ms:.0f}" type="{kind}"><orientation>1 0 0 0</orientation>'
        text += f"<position>{' '.join(map(cell, row))}</position></frame>\n"
    path.write_text(text + "</frames></subject></mvnx>\n")
    return path


def write_azure_kinect(path, t, people):
    """people: for each body id, its points, which are NaN while it is away. Keys are sorted."""
    stacked = {body: np.stack(list(points.values()), axis=1) for body, points in people.items()}
    frames = [
        {
            "timestamp_usec": round(when * 1e6),
            "bodies": [
                {"body_id": body, "joint_positions": xyz[frame].round(2).tolist()}
                for body, xyz in stacked.items()
                if np.isfinite(xyz[frame]).all()
            ],
        }
        for frame, when in enumerate(t)
    ]
    export = {"frames": frames, "joint_names": list(next(iter(people.values())))}
    path.write_text(json.dumps(export, indent=1, sort_keys=True))
    return path
