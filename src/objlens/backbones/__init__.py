"""Frozen pretrained models."""
