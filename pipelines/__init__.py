"""The Beam pipelines that turn files into records, and the command line."""
