"""Write operations on the user's data: ratings, events, items and settings."""
