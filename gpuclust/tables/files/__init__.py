"""Clustering whole files, one or many, here or on workers: to one matrix, and to their copies."""
