"""What each stage computes, from Arrow batches to batches and counters.

These are plain functions that know neither Beam nor a run folder. `pipelines.transforms` applies
them to a user's collections, and `stored` to the files of a run.
"""
