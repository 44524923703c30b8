"""A Result as one HTML page."""
