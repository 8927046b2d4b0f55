"""The Trainer subclasses, one for each model."""
