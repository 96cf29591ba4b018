"""The fused engine on GPUs, in Triton."""
