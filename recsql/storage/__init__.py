"""Database files, connections, locks and migrations. Independent of any model."""
