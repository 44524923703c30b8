"""A table with no target: its principal components, and its clusters if it has any."""
