"""What a fitted model holds, and its file."""
