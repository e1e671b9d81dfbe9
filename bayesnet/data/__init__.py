"""Frames and files as tables, and tables as Datasets. Nothing here needs a network."""
