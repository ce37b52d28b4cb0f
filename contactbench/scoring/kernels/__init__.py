"""The arithmetic that scorers share."""
