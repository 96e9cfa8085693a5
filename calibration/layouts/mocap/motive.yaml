# OptiTrack Motive's skeleton. `LShoulder` is the collar bone.
order: [
  Hip, Ab, Chest, Neck, Head, LShoulder, LUArm, LFArm, LHand, RShoulder, RUArm, RFArm, RHand,
  LThigh, LShin, LFoot, RThigh, RShin, RFoot, LToe, RToe,
]
joints:
  head: Head
  shoulder: UArm*
  elbow: FArm*
  wrist: Hand*
  hip: Thigh*
  knee: Shin*
  ankle: Foot*
