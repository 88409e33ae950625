"""Geometry and colors that the plots, the report and the notebook view share."""
