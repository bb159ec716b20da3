"""Plain-Python implementations that share no code with the SQL."""
