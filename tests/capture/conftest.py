import pytest

from csisurvey.capture import forwarder
from csisurvey.capture.hub import Hub
from csisurvey.capture.network import TcpSource


@pytest.fixture
def hub():
    hub = Hub()
    yield hub
    hub.close()


@pytest.fixture
def tcp(hub, monkeypatch):
    """A listener on a free loopback port. Forwarders in the test find their machine in order."""
    monkeypatch.setattr(forwarder, "check_machine", list)
    monkeypatch.setattr(forwarder, "RETRY_S", 0.05)
    source = TcpSource(port=0)
    hub.add(source)
    return source
