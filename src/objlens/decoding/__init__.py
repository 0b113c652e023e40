"""Decoders that ground a multimodal model in its image."""
