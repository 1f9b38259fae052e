"""Bytes to a keyword table."""
