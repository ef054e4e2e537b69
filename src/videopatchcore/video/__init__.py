"""Where footage enters: files, streams and arrays become timelines of frames, and frames become clips."""

import warnings

# Options are given to FFmpeg before the format is known, so some never apply.
warnings.filterwarnings("ignore", "The demuxer did not use", module=r"videopatchcore\.video\.")
