# Halpe's 26 keypoints, as AlphaPose and Pose2Sim give them. `Head` is the top of the head.
order: [
  Nose, LEye, REye, LEar, REar, LShoulder, RShoulder, LElbow, RElbow, LWrist, RWrist, LHip, RHip,
  LKnee, RKnee, LAnkle, RAnkle, Head, Neck, Hip, LBigToe, RBigToe, LSmallToe, RSmallToe, LHeel,
  RHeel,
]
neck_offset: [20, 30, 55]  # measured for the top of the head; the others as for BlazePose
joints:
  head: [{LEar: 0.5, REar: 0.5}, {Head: 0.6, Neck: 0.4}, Nose]
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: Wrist*
  hip: Hip*
  knee: Knee*
  ankle: Ankle*
