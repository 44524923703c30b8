"""The leakage guard."""
