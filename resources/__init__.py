"""Icons and templates."""
