"""Contours and what is measured of them."""
