"""What is done to a ledger between runs: audit, forget, locate and merge."""
