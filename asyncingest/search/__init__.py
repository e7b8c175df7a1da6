"""Finding candidates in a ledger."""
