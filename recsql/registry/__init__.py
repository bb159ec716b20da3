"""The available methods and settings."""
