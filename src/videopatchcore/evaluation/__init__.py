"""Measuring a preset against labelled footage. Labels enter here, and never reach a model."""
