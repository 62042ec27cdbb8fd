"""Import, export and the report."""
