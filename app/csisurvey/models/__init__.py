"""Features, and every localization model. Only this package imports torch."""
