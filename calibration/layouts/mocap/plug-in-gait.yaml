# Vicon's Plug-in Gait skin markers, from which calibration/markers.py finds the joint centres.
order: [
  LFHD, RFHD, LBHD, RBHD, C7, T10, CLAV, STRN, RBAK, LSHO, LUPA, LELB, LFRM, LWRA, LWRB, LFIN, RSHO,
  RUPA, RELB, RFRM, RWRA, RWRB, RFIN, LASI, RASI, LPSI, RPSI, LTHI, LKNE, LTIB, LANK, LHEE, LTOE,
  RTHI, RKNE, RTIB, RANK, RHEE, RTOE,
]
neck_offset: [24, 44]  # measured
joints:
  head: [{LFHD: 0.25, RFHD: 0.25, LBHD: 0.25, RBHD: 0.25}, {LFHD: 0.5, RFHD: 0.5}]
  shoulder: SHO*
  elbow: ELB*
  wrist: [{WRA*: 0.5, WRB*: 0.5}, WRA*, WRB*, WRI*]
  asis: [ASI*, ASIS*, FWT*]
  sacrum: [{LPSI: 0.5, RPSI: 0.5}, {LPSIS: 0.5, RPSIS: 0.5}, {LBWT: 0.5, RBWT: 0.5}, SACR]
  knee: KNE*
  ankle: ANK*
