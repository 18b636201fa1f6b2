"""The manager, the ledger, the round loop and everything that drives them."""
