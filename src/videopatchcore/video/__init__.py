"""Where footage enters: files, streams and arrays become timelines of frames, and frames become clips."""
