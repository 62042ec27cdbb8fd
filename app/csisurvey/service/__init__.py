"""Ways for other programs to read live fixes."""
