"""The DeepPos and VSDL models, and the systems that their papers compare against."""
