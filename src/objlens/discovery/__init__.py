"""Finding objects in a frozen vision transformer."""
