"""Rows in a Dask collection. Only such input makes the rest of gpuclust import this package."""
