"""The resumable training loop, and its optimisers."""
