# SMPL's 24 joints. SMPL-H and SMPL-X start with the same 22.
order: [
  pelvis, left_hip, right_hip, spine1, left_knee, right_knee, spine2, left_ankle, right_ankle,
  spine3, left_foot, right_foot, neck, left_collar, right_collar, head, left_shoulder,
  right_shoulder, left_elbow, right_elbow, left_wrist, right_wrist, left_hand, right_hand,
]
joints:
  head: head
  shoulder: shoulder*
  elbow: elbow*
  wrist: wrist*
  hip: hip*
  knee: knee*
  ankle: ankle*
