"""Trains the default method's networks. It is not part of the installed package."""
