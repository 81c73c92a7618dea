"""What a trained team says, whether it listens, and whom its mixer credits."""
