"""Drawn scenes, for a first run without any footage."""
