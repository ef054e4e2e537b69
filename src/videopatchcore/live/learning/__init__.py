"""Learning a camera while it is watched."""
