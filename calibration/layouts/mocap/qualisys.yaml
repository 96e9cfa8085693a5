# The skeleton that Qualisys Track Manager solves. `LeftShoulder` is the collar bone.
order: [
  Hips, Spine, Spine1, Spine2, Neck, Head, LeftShoulder, LeftArm, LeftForeArm, LeftForeArmRoll,
  LeftHand, RightShoulder, RightArm, RightForeArm, RightForeArmRoll, RightHand, LeftUpLeg, LeftLeg,
  LeftFoot, LeftToeBase, RightUpLeg, RightLeg, RightFoot, RightToeBase,
]
joints:
  head: Head
  shoulder: Arm*
  elbow: ForeArm*
  wrist: Hand*
  hip: UpLeg*
  knee: Leg*
  ankle: Foot*
