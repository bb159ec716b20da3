"""A reader for each source format."""
