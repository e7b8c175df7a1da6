"""Where each tool keeps its sessions, and how to read them."""
