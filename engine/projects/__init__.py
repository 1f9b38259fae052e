"""A project: its store, its edits, and the view that they add up to."""
