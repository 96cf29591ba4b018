"""Checksummed files, manifests and locks on any fsspec file system."""
