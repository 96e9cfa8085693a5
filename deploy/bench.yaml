# One colour camera above a bench, with no calibration. It need show only the arms.
# Draw the bins on your own picture with `edge console --config deploy/bench.yaml`.
sources:
  - {name: bench, kind: video, device: /dev/video0}
bins:  # two opposite corners, from 0 to 1 across and down the picture
  - {name: housings, picture: [[0.05, 0.1], [0.3, 0.45]]}
  - {name: screws, picture: [[0.4, 0.1], [0.6, 0.35]]}
  - {name: tray, picture: [[0.7, 0.1], [0.95, 0.45]]}
procedures:
  - name: assembly
    steps:
      - {bin: housings, item: taken}
      - {bin: screws}  # too small to be seen, so the reach alone counts
      - {bin: tray, item: put}
rules:
  - {name: taken-back, item: taken, bin: tray}
events:
  endpoint: tcp://127.0.0.1:5555
