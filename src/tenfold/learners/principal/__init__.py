"""The solvers of principal component analysis."""
