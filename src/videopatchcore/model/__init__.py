"""A fitted model: making it, storing it, scoring with it and correcting it."""
