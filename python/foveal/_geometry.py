"""Matrices and points."""
