"""Computes predictions, recommendations, similarities and explanations."""
