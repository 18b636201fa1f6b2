"""What the sandbox and a container share: a desktop in namespaces, on a few writable folders."""
