"""Conversion of input data to the core's rows and sources."""
