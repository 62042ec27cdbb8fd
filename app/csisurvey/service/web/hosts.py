"""The addresses and names by which this machine may be reached.

A hostile page can point its own name at this machine (DNS rebinding), and then counts as the same origin. So a request
must name the machine by an IP address, or by a name that no stranger can register.
"""

import ipaddress
import socket
from collections.abc import Collection, Iterable

from yarl import URL

# Domains that are kept for private networks, or that home routers use and that are not on sale.
PRIVATE_DOMAINS = ("local", "lan", "home", "home.arpa", "internal", "localdomain")


def own_names(others: Iterable[str] = ()) -> frozenset[str]:
    full = socket.gethostname()
    short = full.partition(".")[0]
    names = ["localhost", full, short, *(f"{short}.{domain}" for domain in PRIVATE_DOMAINS), *others]
    return frozenset(name.lower().rstrip(".") for name in names)


def is_own_host(host_header: str, names: Collection[str]) -> bool:
    try:
        host = (URL(f"http://{host_header}").raw_host or "").rstrip(".")
        return host in names or bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def is_same_origin(origin_header: str, host_header: str) -> bool:
    """Allow https too, for a reverse proxy that adds it."""
    return origin_header.lower() in (f"{scheme}://{host_header.lower()}" for scheme in ("http", "https"))
