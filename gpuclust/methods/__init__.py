"""The published methods: RNN-LDH, MST-DC, HDBSCAN and DBSCAN."""
