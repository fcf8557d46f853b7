"""The figures of the two papers, and of the training sets."""
