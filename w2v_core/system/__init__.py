"""The machine, the terminal and URLs. Nothing here imports the rest of w2v."""
