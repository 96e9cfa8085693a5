# COCO's 17 keypoints, as YOLO, MoveNet and RTMPose give them.
order: [
  nose, left_eye, right_eye, left_ear, right_ear, left_shoulder, right_shoulder, left_elbow,
  right_elbow, left_wrist, right_wrist, left_hip, right_hip, left_knee, right_knee, left_ankle,
  right_ankle,
]
neck_offset: [20, 55]  # as for BlazePose, which has the same landmarks
joints:
  head: [{left_ear: 0.5, right_ear: 0.5}, nose]
  shoulder: shoulder*
  elbow: elbow*
  wrist: wrist*
  hip: hip*
  knee: knee*
  ankle: ankle*
