"""Keep a ledger current, with the engine's own passes."""
