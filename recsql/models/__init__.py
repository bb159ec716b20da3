"""The stored models: how each is built, updated and checked."""
