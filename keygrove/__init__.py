"""Cluster keyword exports on your own machine."""
