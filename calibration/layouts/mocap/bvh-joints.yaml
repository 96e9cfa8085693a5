# BVH files that name joints, as Biovision's and Xsens's do. `LeftShoulder` is the shoulder.
order: [
  Hips, Chest, Neck, Head, LeftCollar, LeftShoulder, LeftElbow, LeftWrist, RightCollar,
  RightShoulder, RightElbow, RightWrist, LeftHip, LeftKnee, LeftAnkle, RightHip, RightKnee,
  RightAnkle,
]
neck_offset: 20  # measured
joints:
  head: Head
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: [Wrist*, Hand*]
  hip: [UpLeg*, Thigh*, Hip*]
  knee: [Knee*, LowLeg*, Shin*]
  ankle: [Ankle*, Foot*]
