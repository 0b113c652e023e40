"""The transformer head that answers questions from a representation."""
