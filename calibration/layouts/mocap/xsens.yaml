# Xsens MVN's 23 segments. `LeftShoulder` is the collar bone.
order: [
  Pelvis, L5, L3, T12, T8, Neck, Head, RightShoulder, RightUpperArm, RightForeArm, RightHand,
  LeftShoulder, LeftUpperArm, LeftForeArm, LeftHand, RightUpperLeg, RightLowerLeg, RightFoot,
  RightToe, LeftUpperLeg, LeftLowerLeg, LeftFoot, LeftToe,
]
neck_offset: 18  # measured
joints:
  head: Head
  shoulder: UpperArm*
  elbow: ForeArm*
  wrist: Hand*
  hip: UpperLeg*
  knee: LowerLeg*
  ankle: Foot*
