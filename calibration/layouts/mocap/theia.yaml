# Theia3D's segments, each of which starts at its upper joint. `l_larm` is the left lower arm.
order: [
  worldbody, pelvis, l_thigh, l_shank, l_foot, l_toes, r_thigh, r_shank, r_foot, r_toes, torso,
  l_clavicle, l_uarm, l_larm, l_hand, r_clavicle, r_uarm, r_larm, r_hand, neck, head,
]
neck_offset: 7  # measured
joints:
  head: head
  shoulder: uarm*
  elbow: larm*
  wrist: hand*
  hip: thigh*
  knee: shank*
  ankle: foot*
