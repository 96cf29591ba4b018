"""The benchmarks that `KeyedVectors` scores itself on: analogies and word pairs."""
