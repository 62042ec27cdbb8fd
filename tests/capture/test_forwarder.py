import ast
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from csisurvey.capture import forwarder
from live_support import until

SOURCE = Path(forwarder.__file__).read_text()
NAMESPACE = ["unshare", "--net"]


def test_it_needs_only_python_3_4_and_its_standard_library():
    tree = ast.parse(SOURCE, feature_version=(3, 4))
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    assert imported <= sys.stdlib_module_names
    assert not any(isinstance(node, ast.ImportFrom | ast.JoinedStr) for node in ast.walk(tree))
    vermin = pytest.importorskip("vermin")
    config = vermin.Config()
    config.set_parse_comments(False)
    assert vermin.detect(SOURCE, config=config)[1] <= (3, 4)


@pytest.mark.parametrize(
    "scenario",
    [
        "reader_keeps_only_what_matching_needs",
        "reader_survives_an_overrun",
        "local_card_feeds_a_capture",
        "saved_forwarder_streams_and_doctors",
    ],
)
def test_on_a_real_netlink_socket(scenario):
    probe = [*NAMESPACE, sys.executable, "-S", "-c", "import socket; socket.socket(16, 2, 11).setsockopt(270, 1, 26)"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs root, to make a network namespace with `unshare` and join a netlink group in it")
    script = Path(__file__).parents[1] / "netlink_driver.py"
    done = subprocess.run([*NAMESPACE, sys.executable, script, scenario], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


CARD = "sys/bus/pci/devices/0000:03:00.0"
LOGGED = "sys/module/iwlwifi/parameters/connector_log"
FIRMWARE = "lib/firmware/iwlwifi-5000-2.ucode"
GOOD_MACHINE = {
    f"{CARD}/vendor": "0x8086\n",
    f"{CARD}/device": "0x4235\n",
    f"{CARD}/net/wlp3s0/flags": "0x1003\n",
    f"{CARD}/net/wlp3s0/type": "1\n",
    f"{CARD}/net/wlp3s0/operstate": "up\n",
    LOGGED: "5\n",
    "sys/module/iwlwifi/refcnt": "1\n",
    "proc/net/connector": "Name            ID\ncn_proc         1:1\niwlagn          25:1\n",
    FIRMWARE: "modified",
    f"{FIRMWARE}.sigcomm2010": "modified",
}


def machine(root, changes):
    for name, text in (GOOD_MACHINE | changes).items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    return str(root)


@pytest.mark.parametrize("changes", [{}, {f"{CARD}/net/wlp3s0/type": "803", f"{CARD}/net/wlp3s0/operstate": "unknown"}])
def test_a_good_machine_has_no_findings(tmp_path, changes):
    assert forwarder.check_machine(machine(tmp_path, changes)) == []
    assert forwarder.driver_group(str(tmp_path)) == 25


@pytest.mark.parametrize(
    ("changes", "problem", "remedy", "blocking"),
    [
        ({f"{CARD}/device": "0x24fd"}, "no Intel 5300", "lspci", True),
        ({LOGGED: None, "sys/module/iwlwifi/refcnt": None}, "not loaded", "modprobe iwlwifi", True),
        ({LOGGED: None}, "driver is not the CSI Tool's", "modules_install", True),
        ({"proc/net/connector": "Name ID\n"}, "driver is not the CSI Tool's", "modules_install", True),
        ({LOGGED: "0"}, "reports no CSI", "connector_log=0x5", True),
        ({LOGGED: "1"}, "told apart", "connector_log=0x5", False),
        ({FIRMWARE: "stock"}, "firmware", "ln -s", True),
        ({"lib/firmware/iwlwifi-5000-5.ucode": "stock"}, "firmware", "ln -s", True),
        ({f"{CARD}/net/wlp3s0/operstate": "down"}, "neither on a network", "iw dev wlp3s0 connect", True),
        ({f"{CARD}/net/wlp3s0/operstate": "down", LOGGED: "1"}, "neither on a network", "iw dev", True),
    ],
)
def test_each_fault_of_a_machine_is_named_with_its_command(tmp_path, changes, problem, remedy, blocking):
    finding = forwarder.check_machine(machine(tmp_path, changes))[-1]
    assert (problem in finding.problem, remedy in finding.remedy, finding.blocking) == (True, True, blocking)


MONITOR = "Interface wlp3s0\n\ttype monitor\n\tchannel 64 (5320 MHz), width: 40 MHz, center1: 5310 MHz\n"
CLIENT = "Connected to 02:00:00:00:00:01\n\tSSID: channel 1 (2412 MHz)\n\tfreq: 2437\n"


@pytest.mark.parametrize(
    ("info", "link", "mhz"),
    [(MONITOR, "Not connected.", 5320), ("\ttype managed", CLIENT, 2437), ("", "Not connected.", 0), (None, None, 0)],
)
def test_the_channel_is_read_from_iw(tmp_path, monkeypatch, info, link, mhz):
    monkeypatch.setenv("PATH", str(tmp_path))
    if info is not None:
        script = f'#!/bin/sh\ncase "$*" in "dev wlp3s0 info") echo "{info}";; "dev wlp3s0 link") echo "{link}";; esac\n'
        (tmp_path / "iw").write_text(script)
        (tmp_path / "iw").chmod(0o755)
    assert forwarder.tuned_mhz(machine(tmp_path, {})) == mhz


def test_a_change_of_channel_is_noticed(monkeypatch):
    monkeypatch.setattr(forwarder, "TUNING_S", 0.01)
    monkeypatch.setattr(forwarder, "tuned_mhz", lambda: 5320)
    with closing(forwarder.Tuning()) as tuning:
        assert tuning.mhz == 5320
        monkeypatch.setattr(forwarder, "tuned_mhz", lambda: 5180)
        until(lambda: tuning.mhz == 5180)


PI = {"sys/class/net/wlan0/flags": "0x1003", "sys/class/net/wlan0/type": "1", "proc/1/comm": "systemd"}


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [
        ({}, None),
        ({"sys/class/net/wlan0/flags": None, "sys/class/net/wlan0/type": None}, "iw dev"),
        ({"sys/class/net/wlan0/flags": "0x1002"}, "rfkill"),
        ({"sys/class/net/wlan0/type": "803"}, "--nexmon wlan0"),
        ({"proc/sys/net/ipv4/conf/all/rp_filter": "2"}, "wlan0.rp_filter=0"),
        ({"proc/7/comm": "wpa_supplicant"}, "stop wpa_supplicant"),
    ],
)
def test_each_fault_of_a_nexmon_device_is_named_with_its_command(tmp_path, changes, remedy):
    findings = forwarder.check_nexmon("wlan0", machine(tmp_path, PI | changes))
    assert [remedy in finding.remedy for finding in findings] == ([True] if remedy else [])
