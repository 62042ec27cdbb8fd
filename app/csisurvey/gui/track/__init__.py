"""The Track stage: live positions, the full-screen display, and recorded tracks."""
