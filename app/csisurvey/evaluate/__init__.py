"""Splits, error statistics and heatmaps."""
