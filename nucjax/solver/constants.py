"""Physical constants, in MeV and fm."""

HBARC = 197.32698
E_SQUARED = 1.439965

# Twice the reduced mass of each pair. The np value serves as the mass of every nucleon.
PAIR_MASS = {"pp": 938.2720, "np": 938.9183, "nn": 939.5654}

NEUTRAL_PION_MASS = 134.9766
CHARGED_PION_MASS = 139.5702
PION_MASS = 138.0390
AXIAL_COUPLING = 1.29
PION_DECAY_CONSTANT = 92.4
