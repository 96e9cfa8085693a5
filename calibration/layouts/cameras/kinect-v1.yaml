# Kinect for Windows SDK 1.
order: [
  HipCenter, Spine, ShoulderCenter, Head, ShoulderLeft, ElbowLeft, WristLeft, HandLeft,
  ShoulderRight, ElbowRight, WristRight, HandRight, HipLeft, KneeLeft, AnkleLeft, FootLeft,
  HipRight, KneeRight, AnkleRight, FootRight,
]
neck_offset: 10  # measured
joints:
  head: Head
  shoulder: Shoulder*
  elbow: Elbow*
  wrist: Wrist*
  hip: Hip*
  knee: Knee*
  ankle: Ankle*
