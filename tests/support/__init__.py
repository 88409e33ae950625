"""Strategies, generated data and assertions that several test modules share."""
