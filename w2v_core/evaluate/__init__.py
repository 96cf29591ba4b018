"""Judges vectors."""
