"""Settings to artifacts and their fingerprints. Never imports torch."""
