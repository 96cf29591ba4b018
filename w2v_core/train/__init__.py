"""The trainer. It loads torch for GPUs, for several ranks and for the autograd engine."""
