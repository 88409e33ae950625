"""Schemas: how a table's columns become a map's features.

`schema` and `notation` need only NumPy, so any installation loads a map that has a schema. The
other modules read columns with PyArrow, and are imported on first use.
"""
