"""What every learner shares: losses, optimisers, shards of rows, folds and checks."""
