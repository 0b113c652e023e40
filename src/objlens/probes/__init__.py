"""Property probes: predicting what objects are from a representation's tokens."""
