"""Generating and checking questions about scenes."""
