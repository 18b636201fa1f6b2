"""What the guest program needs of Windows. Only `local` runs there, with the host's packages."""
