"""Every feature, small and large, through Python, the command line and Dask, beside a peer."""
