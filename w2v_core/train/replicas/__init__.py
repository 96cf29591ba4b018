"""Copies of the tables, in threads or in processes, and how they are kept together."""
