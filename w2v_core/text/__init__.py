"""Normalising and tokenising, shared by the pipeline and by queries."""
