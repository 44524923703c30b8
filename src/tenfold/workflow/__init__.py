"""From a typed table to a tested model: split, search, refit, test and diagnose."""
