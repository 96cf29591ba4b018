"""Trained vectors: lookup, search, files and alignment. Nothing here imports torch or Beam."""
