import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import csisurvey
from csisurvey.survey.project import Project
from exchange_surveys import dataset, rich_project, saved

GUIDE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")


def test_the_guides_examples_print_what_they_say_and_load_no_qt(tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL))
    code += "import sys\nprint('PySide6' in sys.modules)  # False"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE), done.stderr
    assert "knn" in (tmp_path / "lab.html").read_text(encoding="utf-8")


def test_every_public_name_is_documented():
    methods = [name for name in dir(csisurvey.Survey) if not name.startswith("_")]
    assert not [name for name in csisurvey.__all__ if not getattr(csisurvey, name) or f"`{name}" not in GUIDE]
    assert not [name for name in methods if f"`.{name}" not in GUIDE]


def test_a_notebook_can_work_beside_the_window(tmp_path):
    survey = csisurvey.Survey(tmp_path / "site.survey", create=True)
    source = saved(tmp_path / "in.npz", dataset(captures=6))
    survey.add(source)
    survey.train("knn")
    with Project.open(survey.path):
        assert np.allclose(survey.locate(source).fixes.xy, survey.locate(survey.dataset()).fixes.xy, atol=1e-4)
        with pytest.warns(UserWarning, match="not stored"):
            assert len(survey.evaluate("knn").errors) == 6
        with pytest.raises(csisurvey.SurveyError, match="another window"):
            survey.train("knn")
    survey.add(saved(source, dataset(seed=1)))
    with pytest.warns(UserWarning, match="stale"):
        survey.locate(source)


def test_a_notebooks_slips_get_plain_messages(tmp_path):
    survey, arrays = csisurvey.Survey(tmp_path / "site.survey", create=True), dataset()
    survey.add(saved(tmp_path / "in.npz", arrays))
    survey.train("knn")
    for data, window, cause in [
        (arrays, 10, "Give numbers shaped"),
        (arrays["csi"] * 1e20, 10, "infinite values"),
        (arrays["csi"], 2.5, "whole number"),
    ]:
        with pytest.raises(csisurvey.SurveyError, match=cause):
            survey.locate(data, window=window)


def test_a_final_slash_means_a_folder(tmp_path):
    with pytest.warns(UserWarning, match="cannot list 1 walk"):
        csisurvey.Survey(rich_project(tmp_path / "site.survey")).export(f"{tmp_path}/v1.2/")
    assert (tmp_path / "v1.2/points.csv").is_file()
