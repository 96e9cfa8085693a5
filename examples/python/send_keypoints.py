"""Sends the keypoints that YOLO finds in a camera's pictures to a `zmq` source.

pip install ultralytics pyzmq msgpack
python send_keypoints.py tcp://127.0.0.1:5550 0     # a webcam's number, or an rtsp:// address
"""

import sys
import time

import msgpack
import zmq
from ultralytics import YOLO

PARTS = ["eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"]
COCO = ["nose", *(f"{side}_{part}" for part in PARTS for side in ("left", "right"))]

endpoint, camera = sys.argv[1:]
socket = zmq.Context().socket(zmq.PUSH)
socket.connect(endpoint)

for result in YOLO("yolo11n-pose.pt").predict(camera, stream=True, verbose=False):
    t = time.monotonic()  # the same for all of a frame's people, whom edge then tracks
    people = result.keypoints.data.tolist() if result.boxes else []
    for keypoints in [dict(zip(COCO, person, strict=True)) for person in people] or [{}]:
        socket.send(msgpack.packb({"t": t, "keypoints": keypoints}))  # {} says "nobody"
