# OpenPose's 18 keypoints, which are also ZED's BODY_18.
order: [
  Nose, Neck, RShoulder, RElbow, RWrist, LShoulder, LElbow, LWrist, RHip, RKnee, RAnkle, LHip,
  LKnee, LAnkle, REye, LEye, REar, LEar,
]
neck_offset: [20, 55]  # as for BlazePose, which has the same landmarks
joints:
  head: [{LEar: 0.5, REar: 0.5}, Nose]
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: Wrist*
  hip: Hip*
  knee: Knee*
  ankle: Ankle*
