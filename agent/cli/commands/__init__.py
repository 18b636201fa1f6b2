"""One module a group of commands. Each imports its heavy parts late, so that --help is quick."""
