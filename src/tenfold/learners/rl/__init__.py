"""Reinforcement learning with tables, on the Gymnasium API."""
