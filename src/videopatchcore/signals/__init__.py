"""Each kind of oddness, and the extractors whose features they are made from."""
