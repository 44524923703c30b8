"""The learners. An estimator checks its arguments, calls a solver on arrays, and keeps arrays."""
