"""Loads the SQL files, parses them and orders them by their dependencies."""
