"""The workflows as Python functions, as `pipelines.cli` offers them as commands."""
