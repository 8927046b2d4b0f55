"""Builds the lookup tables that a model stores beside its weights."""
