"""The user's own files: the inputs that go in, the results that come out, and `apply`."""
