"""The JSONL ledger, and the cache that can be rebuilt from it."""
