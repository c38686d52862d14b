"""The command line: rerun a chapter, the book or a grid of models."""
