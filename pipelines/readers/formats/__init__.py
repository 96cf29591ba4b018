"""One module for each format, loaded when a file of that format is met."""
