"""Path-length clustering (McIlhany and Wiggins, 2018): from rows to grid cells to clusters."""
