"""Wi-Fi fingerprint surveys from channel state information."""
