"""Plans as they arrive: pictures, PDF pages and DXF drawings, and how they are put into metres."""
