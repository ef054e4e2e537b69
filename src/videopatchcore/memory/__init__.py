"""Memories of normal patches: choosing what to keep, and finding what is far from it."""
