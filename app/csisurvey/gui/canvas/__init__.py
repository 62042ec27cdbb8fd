"""The plan view, its tools, and the layers that every stage shows."""
