"""From frames to scores and events. Files, cameras and callers' own loops all drive the same `Detector`."""
