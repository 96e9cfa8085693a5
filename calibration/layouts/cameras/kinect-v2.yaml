# Kinect for Windows SDK 2, and the NTU RGB+D data sets.
order: [
  SpineBase, SpineMid, Neck, Head, ShoulderLeft, ElbowLeft, WristLeft, HandLeft, ShoulderRight,
  ElbowRight, WristRight, HandRight, HipLeft, KneeLeft, AnkleLeft, FootLeft, HipRight, KneeRight,
  AnkleRight, FootRight, SpineShoulder, HandTipLeft, ThumbLeft, HandTipRight, ThumbRight,
]
neck_offset: 15  # measured
joints:
  head: Head
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: Wrist*
  hip: Hip*
  knee: Knee*
  ankle: Ankle*
