"""Datasets, the collator, and the corruption of clean text into training examples."""
