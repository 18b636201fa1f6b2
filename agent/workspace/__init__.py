"""The files of a run: what goes in, what changes, what must not change, and what comes out."""
