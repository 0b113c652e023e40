"""Whether a study bears out each finding of the VQA paper."""
