"""Ordering, refining, slicing and pricing an elimination, from scopes and state counts alone."""
