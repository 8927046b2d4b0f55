"""The model cards that `craspell export` writes."""
