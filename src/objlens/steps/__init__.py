"""One function a rule: read stored inputs, call the science, write one artifact."""
