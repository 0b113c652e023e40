"""Atomic writes and versioned HDF5 files."""
