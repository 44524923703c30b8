"""Gradient boosting on histograms, with one file for each stage of growing a tree."""
