"""The gate that all session text passes: the control-plane filter, then redaction."""
