"""Compares methods on ratings that they did not see, and picks the best."""
