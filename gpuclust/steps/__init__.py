"""Steps that the default and the published methods share."""
