# Rigs that name bones: Unity, Unreal, 3ds Max Biped, Blender, MakeHuman, Poser, Daz, mocopi.
joints:
  head: Head
  shoulder: [UpperArm*, UpperArm01*, UpArm*, ShldrBend*, Shldr*, Humerus*, Arm*]
  elbow: [ForeArm*, LowerArm*, LowerArm01*, LowArm*, ForearmBend*, Radius*, Elbow*]
  wrist: [Wrist*, Hand*]
  hip: [UpperLeg*, UpperLeg01*, UpLeg*, ThighBend*, Thigh*, Femur*, Hip*]
  knee: [LowerLeg*, LowerLeg01*, LowLeg*, Shin*, Calf*, Tibia*, Knee*, Leg*]
  ankle: [Ankle*, Foot*]
