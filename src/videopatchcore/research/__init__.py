"""Measuring a preset against labelled footage. Labels enter here, and never reach a model."""

from ..extras import require_extra

require_extra("eval", "Evaluation")
