"""The settings in `params.yaml`, as plain dataclasses, and their validation."""
