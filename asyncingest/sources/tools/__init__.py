"""One adapter for each format."""
