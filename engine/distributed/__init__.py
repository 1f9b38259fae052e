"""Embedding and neighbour search on a Ray cluster."""
