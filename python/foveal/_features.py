"""Edges, corners and descriptors."""
