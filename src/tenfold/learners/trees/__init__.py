"""Tree models, on one layout and one predictor."""
