import json
import subprocess
import sys

import toy_survey
from csisurvey.capture.simulator import Simulator
from csisurvey.cli.main import main
from csisurvey.radio.logs import write_log
from csisurvey.site.samples import sample


def test_a_log_is_described_with_its_damage(tmp_path, capsys):
    packets = Simulator(sample("Classroom").site).capture(1, (2, 2), 30)["rx1"]
    write_log(log := tmp_path / "log.dat", packets)
    log.write_bytes(b"\xff" * 7 + log.read_bytes())
    assert main(["info", str(log), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["packets"], facts["skipped_bytes"], facts["hardware"]) == (len(packets), 7, "intel5300")


def test_a_project_is_described_while_it_is_open(tmp_path, capsys):
    with toy_survey.create(tmp_path) as project:
        assert main(["info", str(project.path), "--json"]) == 0
        facts = json.loads(capsys.readouterr().out)
        assert facts["points"] == len(project.points)
        assert facts["packets"] == sum(capture.rows for capture in project.captures.values())


def test_a_mistake_gets_one_plain_line(tmp_path, capsys):
    assert main(["info", str(tmp_path / "missing.dat")]) == 1
    assert capsys.readouterr() == ("", f"csi-survey: {tmp_path / 'missing.dat'}: No such file or directory.\n")


def test_help_imports_nothing_heavy():
    code = "import sys; from csisurvey.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "torch", "PySide6"} & set(loaded)
