"""Linear models by gradient descent: on all rows, on batches, or row by row."""
