# Human3.6M's 17 joints, as VideoPose3D and MotionBERT give them.
order: [
  Hip, RHip, RKnee, RAnkle, LHip, LKnee, LAnkle, Spine, Thorax, Nose, Head, LShoulder, LElbow,
  LWrist, RShoulder, RElbow, RWrist,
]
joints:
  head: [{Head: 0.5, Nose: 0.5}, Head]
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: Wrist*
  hip: Hip*
  knee: Knee*
  ankle: [Ankle*, Foot*]
