# Mixamo, MotionBuilder and most BVH files. `LeftShoulder` is the collar bone, and a bone's position
# is where it starts.
order: [
  Hips, Spine, Spine1, Spine2, Neck, Head, LeftShoulder, LeftArm, LeftForeArm, LeftHand,
  RightShoulder, RightArm, RightForeArm, RightHand, LeftUpLeg, LeftLeg, LeftFoot, LeftToeBase,
  RightUpLeg, RightLeg, RightFoot, RightToeBase,
]
neck_offset: 7  # between the rig's rest pose, 0, and a measured walk
joints:
  head: Head
  shoulder: Arm*
  elbow: ForeArm*
  wrist: Hand*
  hip: UpLeg*
  knee: Leg*
  ankle: Foot*
