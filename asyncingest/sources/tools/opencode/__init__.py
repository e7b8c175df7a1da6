"""OpenCode: its databases, and the JSON tree that came before them."""
