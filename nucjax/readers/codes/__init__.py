"""The result files of MFDn, BIGSTICK and KSHELL."""
