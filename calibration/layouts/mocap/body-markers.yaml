# Other whole-body marker sets: Motive's, Qualisys's Animation, Helen Hayes, Motek's HBM, OpenSim's
# models, OpenCap's augmented markers, and those named for anatomical landmarks, in full or by Van
# Sint Jan's three letters (SAJ, HLE, RSP, IAS, FLE, FAL). Limb markers are those on the outside.
neck_offset: [24, 24, 24, 24, 24, 45, 45, 45, 45]  # measured for HDF with HDB, and for the temples
joints:
  head:
    - {HeadL: 0.5, HeadR: 0.5}
    - {L_HEAD: 0.5, R_HEAD: 0.5}
    - {L_HDF: 0.25, R_HDF: 0.25, L_HDB: 0.25, R_HDB: 0.25}
    - {LAH: 0.25, RAH: 0.25, LPH: 0.25, RPH: 0.25}
    - {LFHD: 0.25, RFHD: 0.25, LBHD: 0.25, RBHD: 0.25}
    - {L.Temple: 0.5, R.Temple: 0.5}
    - HeadFront
    - Front.Head
    - SGL
  shoulder: [
    ShoulderTop*, Acromion*, Acromium*, ACR*, CAJ*, SAJ*, SAE*, SAT*, SAA*, AC*, SHO*,
    shoulder_study*, Shoulder*,
  ]
  elbow: [
    ElbowOut*, Elbow.Lat*, Lat.Elbow*, LateralElbow*, LEL*, HLE*, LEE*, ELB*, lelbow_study*, Elbow*,
  ]
  wrist:
    - {WristIn*: 0.5, WristOut*: 0.5}
    - {Wrist.Med*: 0.5, Wrist.Lat*: 0.5}
    - {Med.Wrist*: 0.5, Lat.Wrist*: 0.5}
    - {FAradius*: 0.5, FAulna*: 0.5}
    - {RSP*: 0.5, USP*: 0.5}
    - {RSP*: 0.5, UHE*: 0.5}
    - {RadialStyloid*: 0.5, UlnarStyloid*: 0.5}
    - {LW*: 0.5, MW*: 0.5}
    - {WRA*: 0.5, WRB*: 0.5}
    - {lwrist_study*: 0.5, mwrist_study*: 0.5}
    - WristOut*
    - Wrist*
    - RSP*
    - USP*
    - UHE*
  left_asis: [WaistLFront, L.ASIS, ASIS.L, LeftASIS, LASI, LIAS, IAS.L, L.ASIS_study]
  right_asis: [WaistRFront, R.ASIS, ASIS.R, RightASIS, RASI, RIAS, IAS.R, R.ASIS_study]
  sacrum:
    - {WaistLBack: 0.5, WaistRBack: 0.5}
    - {L.PSIS: 0.5, R.PSIS: 0.5}
    - {PSIS.L: 0.5, PSIS.R: 0.5}
    - {LeftPSIS: 0.5, RightPSIS: 0.5}
    - {LPSI: 0.5, RPSI: 0.5}
    - {LIPS: 0.5, RIPS: 0.5}
    - {IPS.L: 0.5, IPS.R: 0.5}
    - {L.PSIS_study: 0.5, R.PSIS_study: 0.5}
    - WaistBack
    - V.Sacral
    - SACR
    - Sacrum
  knee: [
    KneeOut*, Knee.Lat*, Lat.Knee*, LateralKnee*, LFC*, FLE*, LEK*, KNE*, knee_study*, Knee*,
  ]
  ankle: [
    AnkleOut*, Ankle.Lat*, Lat.Ankle*, LateralAnkle*, LateralMalleolus*, LMAL*, FAL*, LM*, ANK*,
    ankle_study*, Ankle*,
  ]
