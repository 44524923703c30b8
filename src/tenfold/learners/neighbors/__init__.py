"""Exact nearest neighbours, and the learners that let them vote."""
