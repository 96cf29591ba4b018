"""One module a stage. Each reads what the stage before it committed and commits its own."""
