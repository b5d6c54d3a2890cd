"""The support vector machine, as the baseline of the other models."""
