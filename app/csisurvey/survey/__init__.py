"""The project file, its points and captures, and the datasets made from them."""
