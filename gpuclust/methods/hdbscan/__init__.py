"""HDBSCAN: the tree of mutual reachability, its hierarchy, and flat clusters from it."""
