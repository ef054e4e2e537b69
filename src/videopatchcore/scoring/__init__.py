"""From distances to scores and events: fusion, smoothing, the threshold and hysteresis."""
