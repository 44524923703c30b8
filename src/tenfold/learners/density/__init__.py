"""Estimates of a probability density from rows."""
