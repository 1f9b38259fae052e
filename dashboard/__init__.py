"""The browser's way in. Private."""
