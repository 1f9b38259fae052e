"""Clusters to files that an analyst hands on."""
