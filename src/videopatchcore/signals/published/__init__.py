"""VideoPatchCore as published. Object detectors and box files are known only here."""
