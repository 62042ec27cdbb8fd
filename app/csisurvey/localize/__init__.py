"""Features, models and tracking."""
