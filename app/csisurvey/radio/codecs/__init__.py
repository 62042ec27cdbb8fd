"""One codec for each kind of hardware. `codec.py` is the interface, and `registry.py` lists them."""
