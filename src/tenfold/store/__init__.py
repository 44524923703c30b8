"""The model file: fitted objects as named arrays and JSON."""
