"""Reading a network from a file as people save it."""
