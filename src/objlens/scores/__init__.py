"""The quick scores: what one pass of a frozen model says about objects. See docs/scores.md."""
