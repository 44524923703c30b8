"""What holds the model back, what would help, and what it makes of the columns."""
