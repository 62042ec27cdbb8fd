"""Plans as they arrive: pictures, PDF pages, DXF drawings and ROS maps, and how they are put into metres."""
