"""Reads sources into rows of text cells, which SQL then validates and stages."""
