"""Speed and memory targets, as ratios to a plain version within one run."""
