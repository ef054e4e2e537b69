"""report.html: a page that opens from disk, with its pictures and clips in a folder beside it."""
