"""A forwarder that is known by the project's key, over real sockets on loopback."""

import json
import runpy
import socket
import stat
from contextlib import closing
from functools import partial

import pytest

from csisurvey.capture import forwarder
from csisurvey.capture.network import OTHER_KEY, TcpSource, save_forwarder
from csisurvey.capture.proof import new_key
from csisurvey.capture.routing import Routing
from csisurvey.cli.main import main
from csisurvey.survey.live import accept, accept_by_key, routing_of
from csisurvey.survey.project import Project
from live_support import PHONE, Forwarder, count_of, marks, status_of, until

KEY = new_key()
RADIO, OTHER_RADIO = "00:21:6a:00:00:01", "00:21:6a:00:00:02"
HALL = f"key/hall/{RADIO}"


@pytest.fixture
def tcp(hub, monkeypatch):
    """A listener with the key, whose project has accepted the hall's radio."""
    monkeypatch.setattr(forwarder, "check_machine", list)
    monkeypatch.setattr(forwarder, "RETRY_S", 0.05)
    monkeypatch.setattr(forwarder, "radio_address", lambda nexmon: RADIO)
    hub.add(source := TcpSource(port=0, key=KEY))
    hub.route(Routing(accepted=frozenset([HALL])))
    return source


def heard(hub):
    return {node: marks(packets) for node, packets in hub.recent(60, PHONE).packets.items()}


def counts(hub):
    return {status.receiver.address: status.packets for status in hub.receivers()}


def refusal(hub):
    return until(lambda: status_of(hub, "127.0.0.1")).reason


def test_it_survives_a_new_ip_address_and_loses_nothing(hub, tcp, monkeypatch):
    with Forwarder(tcp.port, "hall", KEY).connected() as hall:
        hall.hear(3)
        until(lambda: count_of(hub, "hall") == 3)
        moved = partial(socket.create_connection, source_address=("127.0.0.2", 0))
        monkeypatch.setattr(socket, "create_connection", moved)
        tcp._connections[0].socket.shutdown(socket.SHUT_RDWR)
        for _ in range(10):  # a backlog that needs several sealed messages
            hall.hear(150, mark=2)
        until(lambda: counts(hub) == {HALL: 1503})
        assert heard(hub) == {"hall": [1] * 3 + [2] * 1500}
        assert tcp.runs[HALL].keyless_address == "hall@127.0.0.2"
    assert KEY.hex() not in " ".join(hall.said)


@pytest.mark.parametrize("name", ["hall", HALL])
@pytest.mark.parametrize("key", [b"", new_key()], ids=["no key", "another project's"])
def test_a_forwarder_without_the_key_is_another_receiver(hub, tcp, name, key):
    with Forwarder(tcp.port, "hall", KEY).connected() as hall, Forwarder(tcp.port, name, key).connected() as other:
        hall.hear(2)
        other.hear(3, mark=9)
        until(lambda: counts(hub) == {HALL: 2, f"{name}@127.0.0.1": 3})
        assert heard(hub) == {"hall": [1, 1]}
    assert (OTHER_KEY in tcp.runs[f"{name}@127.0.0.1"].findings) == bool(key)
    assert any("another project" in line for line in other.said) == bool(key)


def test_copies_of_one_disk_are_told_apart_by_their_radios(hub, tcp, monkeypatch):
    with Forwarder(tcp.port, "hall", KEY).connected():
        until(lambda: counts(hub))
    monkeypatch.setattr(forwarder, "radio_address", lambda nexmon: OTHER_RADIO)
    with Forwarder(tcp.port, "hall", KEY).connected() as copy:
        copy.hear(3)
        until(lambda: counts(hub).get(f"key/hall/{OTHER_RADIO}") == 3)
        assert heard(hub) == {}


def test_a_driver_that_is_loaded_late_gives_it_its_identity(hub, tcp, monkeypatch):
    monkeypatch.setattr(forwarder, "radio_address", lambda nexmon: "")
    with Forwarder(tcp.port, "hall", KEY).connected():
        until(lambda: "key/hall/" in counts(hub))
        monkeypatch.setattr(forwarder, "radio_address", lambda nexmon: RADIO)
        until(lambda: HALL in counts(hub))


def greet(tcp, name="hall"):
    """Connect as a forwarder does, and return the link, the greeting and the app's nonce."""
    hello = {"name": name, "run": "1", "findings": [], "radio": RADIO, "key_id": forwarder.key_id(KEY)}
    greeting = forwarder.MAGIC + forwarder.message(forwarder.HELLO, json.dumps(hello).encode())
    link = socket.create_connection(("127.0.0.1", tcp.port), 10)
    link.sendall(greeting)
    with link.makefile("rb") as incoming:
        challenge = incoming.read(len(forwarder.CHALLENGE) + forwarder.NONCE_BYTES)
    return link, greeting, challenge.removeprefix(forwarder.CHALLENGE)


@pytest.mark.parametrize("fault", ["wrong key", "earlier connection", "other greeting", "unsealed"])
def test_a_claim_that_is_not_proved_is_refused_and_disturbs_nobody(hub, tcp, fault):
    earlier, greeting, earlier_nonce = greet(tcp)
    earlier.close()
    with Forwarder(tcp.port, "hall", KEY).connected() as hall:
        until(lambda: status_of(hub, "hall"))
        link, _, nonce = greet(tcp)
        answers = {
            "wrong key": forwarder.Seal(new_key(), nonce, greeting).around(b""),
            "earlier connection": forwarder.Seal(KEY, earlier_nonce, greeting).around(b""),
            "other greeting": forwarder.Seal(KEY, nonce, greeting.replace(b"hall", b"yard")).around(b""),
            "unsealed": forwarder.message(forwarder.PONG, forwarder.PONG_BODY.pack(0, 0)),
        }
        with closing(link):
            link.sendall(answers[fault])
            until(lambda: "not sealed with the project's key" in refusal(hub))
        hall.hear(2)
        until(lambda: heard(hub) == {"hall": [1, 1]})
    assert sum("Connected" in line for line in hall.said) == 1


def test_a_message_that_is_repeated_after_the_proof_ends_the_connection(hub, tcp):
    link, greeting, nonce = greet(tcp)
    with closing(link):
        link.sendall(proof := forwarder.Seal(KEY, nonce, greeting).around(b""))
        until(lambda: HALL in tcp.runs)
        link.sendall(proof)
        assert "not sealed" in until(lambda: status_of(hub, "hall")).reason


def test_one_accepted_by_ip_address_goes_on_working_and_then_takes_the_key(hub, tcp, tmp_path):
    with Project.open(tmp_path / "site.survey", create=True) as project:
        accept(project, "hall@127.0.0.1", "east")
        hub.route(routing_of(project))
        for key, mark in ((b"", 1), (KEY, 2)):
            with Forwarder(tcp.port, "hall", key).connected() as hall:
                hall.hear(1, mark)
                until(lambda mark=mark: heard(hub) == {"east": [mark]})
        accept_by_key(project, hub.receivers())
        assert project.options.accepted == tuple(node.address for node in project.nodes.values()) == (HALL,)


def test_the_saved_file_holds_the_projects_key_for_its_owner_alone(tmp_path, capsys):
    script, path = tmp_path / "forwarder.py", tmp_path / "site.survey"
    Project.open(path, create=True).close()
    save_forwarder(script)
    script.chmod(0o644)
    command = ["doctor", "--save-forwarder", str(script), "--project", str(path)]
    assert main(command) == 0
    with Project.open(path) as project:  # as a window would have it
        assert main(command) == 0
        key = project.forwarder_key
    assert len(key) == 32
    assert runpy.run_path(str(script))["KEY"] == key.hex()
    assert stat.S_IMODE(script.stat().st_mode) == 0o600
    assert key.hex() not in "".join(capsys.readouterr())


def test_the_radios_address_is_read_from_the_driver(tmp_path):
    card = "sys/bus/pci/devices/0000:03:00.0"
    files = {
        f"{card}/vendor": "0x8086",
        f"{card}/device": "0x4235",
        f"{card}/ieee80211/phy3/macaddress": RADIO,
        "sys/class/net/wlan0/phy80211/macaddress": OTHER_RADIO,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    found = [forwarder.radio_address(nexmon, str(tmp_path)) for nexmon in (None, "wlan0", "wlan1")]
    assert found == [RADIO, OTHER_RADIO, ""]
