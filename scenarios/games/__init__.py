"""The games that agents play, each stepped for many worlds at once."""
