# BlazePose's 33 landmarks, as MediaPipe gives them.
order: [
  nose, left_eye_inner, left_eye, left_eye_outer, right_eye_inner, right_eye, right_eye_outer,
  left_ear, right_ear, mouth_left, mouth_right, left_shoulder, right_shoulder, left_elbow,
  right_elbow, left_wrist, right_wrist, left_pinky, right_pinky, left_index, right_index,
  left_thumb, right_thumb, left_hip, right_hip, left_knee, right_knee, left_ankle, right_ankle,
  left_heel, right_heel, left_foot_index, right_foot_index,
]
neck_offset: [20, 55]  # measured for the ears; the nose is as Azure Kinect's
joints:
  head: [{left_ear: 0.5, right_ear: 0.5}, nose]
  shoulder: shoulder*
  elbow: elbow*
  wrist: wrist*
  hip: hip*
  knee: knee*
  ankle: ankle*
