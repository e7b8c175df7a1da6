"""The pipeline: bounded readers, the CPU step and the one writer."""
