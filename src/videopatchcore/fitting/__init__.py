"""From normal footage to a model, and to its lessons."""
