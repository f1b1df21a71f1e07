"""Rows to distinct points, and points to neighbour graphs and spanning trees."""
