"""Where each keyword sits on the map. The map is for looking: nothing clusters on it."""
