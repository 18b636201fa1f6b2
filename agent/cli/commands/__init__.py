"""One module a group of commands. Each imports its heavy parts late, so that --help is quick."""

MODULES = """
    demo run runs apply export routine schedule serve setup doctor accounts play mcp jobs vm
""".split()
"""In the order of --help."""
