"""What an experiment says: games, bundled scenarios, and the one reader of settings."""
