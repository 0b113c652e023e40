"""Image representations: images to tokens."""
