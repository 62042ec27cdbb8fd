"""Import, export, the report and saved views."""
