"""The Plan stage: pictures, scale, receivers, walls, rooms and floors."""
