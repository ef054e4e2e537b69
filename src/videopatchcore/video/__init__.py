"""Where footage enters: files, frame folders and arrays become frames, and frames become clips."""
