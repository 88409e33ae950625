"""The training functions."""
