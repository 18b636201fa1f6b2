"""The live screen and take-over, served by the process that holds a run."""
