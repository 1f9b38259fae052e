"""What stands in front of the pages: who may come in, and how they show it."""
