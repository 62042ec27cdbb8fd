"""Live sources of packets, and the threads that read them."""
