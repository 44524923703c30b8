"""Reading, typing, cleaning, joining and writing tables. The only user of Polars."""
