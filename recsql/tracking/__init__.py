"""The state of the last build, and the changes to the source tables since."""
