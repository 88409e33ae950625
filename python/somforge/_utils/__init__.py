"""Argument checks and optional imports."""
