"""The PyTorch trainer. Nothing outside this package imports torch."""
