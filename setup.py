"""Lets Beam stage this project with `--setup_file`. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
