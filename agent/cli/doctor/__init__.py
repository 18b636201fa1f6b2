"""What `longdesk doctor` tries."""
