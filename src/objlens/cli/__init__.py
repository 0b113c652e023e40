"""The `objlens` command: arguments in, one call, result out."""
