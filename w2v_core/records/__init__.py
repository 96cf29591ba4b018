"""The vocabulary, id shards, and the training records drawn from them."""
