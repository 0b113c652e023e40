"""Readers of data sets, and the stored formats that they fill."""
