"""Sample plans."""
