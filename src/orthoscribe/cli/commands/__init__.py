"""One module for each command. Each imports its job only when it is called, so that the others start quickly."""
