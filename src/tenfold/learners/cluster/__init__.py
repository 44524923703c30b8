"""Clustering: k-means and agglomerative linkage."""
