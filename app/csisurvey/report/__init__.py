"""The survey report: what it says, its maps, and its two forms."""
