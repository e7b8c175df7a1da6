"""The wiki that candidates are promoted to."""
