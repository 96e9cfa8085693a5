"""A camera made of the SDK's software device, to be recorded or plugged in."""

import numpy as np
import pytest

rs = pytest.importorskip("pyrealsense2", reason="needs libusb", exc_type=ImportError)


class SoftwareCamera:
    """Shaped after `sample`, a Frame."""

    def __init__(self, sample, rate=15, serial="0123", depth=True, colour_format=rs.format.rgb8):
        self.device, self.rate, self.scale = rs.software_device(), rate, sample.depth_scale
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.streams, self.sent = {}, 0
        if depth:
            sensor = self._add("depth", rs.stream.depth, rs.format.z16, 2, sample.camera)
            sensor.add_read_only_option(rs.option.depth_units, self.scale)
        if sample.colour is not None:
            lens = sample.lens
            optics = (lens.camera, lens.distortion) if lens else (sample.camera,)
            self._add("colour", rs.stream.color, colour_format, sample.colour.shape[2], *optics)
            move = lens.from_depth if lens else np.eye(3, 4)
            extrinsics = rs.extrinsics()
            extrinsics.rotation = move[:, :3].ravel("F").tolist()
            extrinsics.translation = move[:, 3].tolist()
            if depth:
                self.streams["depth"][1].register_extrinsics_to(
                    self.streams["colour"][1], extrinsics
                )

    def _add(self, name, kind, form, bytes_per_pixel, camera, distortion=(0,) * 5):
        optics = rs.intrinsics()
        optics.width, optics.height = camera.width, camera.height
        optics.fx, optics.fy, optics.ppx, optics.ppy = camera.fx, camera.fy, camera.cx, camera.cy
        optics.model, optics.coeffs = rs.distortion.modified_brown_conrady, list(distortion)
        if not any(distortion):
            optics.model = rs.distortion.brown_conrady
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.fps = kind, form, bytes_per_pixel, self.rate
        stream.width, stream.height, stream.intrinsics = camera.width, camera.height, optics
        stream.uid = len(self.streams)
        sensor = self.device.add_sensor(name)
        self.streams[name] = sensor, sensor.add_video_stream(stream)
        return sensor

    def send(self, frame, colour_lag=0.0):
        self.sent += 1
        for name, (sensor, profile) in self.streams.items():
            pixels = getattr(frame, name)
            if pixels is None:
                continue
            image = rs.software_video_frame()
            image.pixels = np.ascontiguousarray(pixels)
            image.stride, image.bpp = pixels[0].nbytes, pixels[0, 0].nbytes
            image.timestamp = 5000 + 1000 * (frame.t + colour_lag * (name == "colour"))
            image.domain, image.depth_units = rs.timestamp_domain.hardware_clock, self.scale
            image.frame_number = self.sent + 700 * (name == "colour")  # they never pair
            image.profile = profile.as_video_stream_profile()
            sensor.set_metadata(rs.frame_metadata_value.actual_fps, self.rate * 1000)
            sensor.on_video_frame(image)


def record(path, frames, colour_lag=0.0, **options):
    camera = SoftwareCamera(frames[0], **options)
    recorder = rs.recorder(str(path), camera.device)
    sensors = recorder.query_sensors()
    for sensor in sensors:
        sensor.open(sensor.get_stream_profiles())
        sensor.start(lambda frame: None)
    for frame in frames:
        camera.send(frame, colour_lag)
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    return path
