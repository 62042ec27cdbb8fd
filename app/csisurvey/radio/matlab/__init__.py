"""MATLAB files: loading their variables safely, and reading one that is a log."""
