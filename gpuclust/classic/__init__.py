"""HDBSCAN and DBSCAN: core distances, their tree, its hierarchy, and clusters at a radius."""
