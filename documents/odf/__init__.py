"""OpenDocument files, each read by the module that has its ending for a name."""
