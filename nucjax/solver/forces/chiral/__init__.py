"""Forces from chiral effective field theory: pion exchange and contact terms."""
