"""A generated scene, for a first run without any footage."""
