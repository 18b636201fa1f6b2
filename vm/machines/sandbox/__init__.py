"""A private desktop in bubblewrap namespaces, made of the host's installed programs."""
