"""Choosing the model: candidates, their order, their trials within a budget, and the blend."""
