"""Does this vision model see objects?

The public surface is the `objlens` command, the keys of `params.yaml`, the workflow's targets and
the names in `__all__`. Every submodule is internal and may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
