"""Exports a file as a DuckDB copy or as Parquet directories, and imports the latter."""
