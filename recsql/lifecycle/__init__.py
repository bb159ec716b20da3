"""Opens, upgrades, rebuilds and incrementally refreshes a file's models."""
