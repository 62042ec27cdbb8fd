"""The experiments of the DeepPos and VSDL papers, on any survey."""
