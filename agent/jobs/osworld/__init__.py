"""Set-up and scoring by OSWorld's own code, which runs confined in an environment of its own."""
