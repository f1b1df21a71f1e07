"""Labelled data sets, drawn at random. They are the default method's definition of a cluster."""
