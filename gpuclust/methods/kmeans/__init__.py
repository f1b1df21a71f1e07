"""k-means, with sums and samples that follow from the rows' content. Start at `method.py`."""
