"""Trains `mf` and `blend`, in a scratch database that evaluation also uses."""
