"""Roles played from outside: by a person or program (`manual`), or from a recording (`replay`)."""
