"""Any mixture of ordinary mess gives the clean survey's result, or a refusal that names the cause."""

import numpy as np
import pytest

import messy_survey as messy
from csisurvey import Survey, SurveyError, write_log
from csisurvey.radio.senders import spelling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the notes on what was set aside

MESSES = (messy.with_neighbour, messy.staggered, messy.restarted, messy.jittered, messy.mistyped, messy.shuffled)
NEW_SPOTS = np.random.default_rng(0).uniform((1, 1), (6, 5), (25, 2))
TOLERANCE = 0.25  # of the clean error. Each fault that this guards against at least halved or doubled it


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    """Tidy logs from unsurveyed spots, from the same device as the survey."""
    folder, logs = tmp_path_factory.mktemp("queries"), []
    for number, heard in enumerate(messy.heard_from(NEW_SPOTS, seed=1, packets=20)):
        logs.append({receiver: folder / f"{number}_{receiver}.dat" for receiver in heard})
        for receiver, packets in heard.items():
            write_log(logs[-1][receiver], packets)
    return logs


def errors(survey, queries):
    """Return the error that the survey reports, and the error that its model really makes."""
    survey.train()
    missed = [survey.locate(logs).fixes.xy - xy for logs, xy in zip(queries, NEW_SPOTS, strict=True)]
    return survey.evaluate(split="kfold").statistics.mean, np.linalg.norm(np.concatenate(missed), axis=1).mean()


@pytest.fixture(scope="module")
def clean_errors(tmp_path_factory, queries):
    return errors(messy.clean(visits=2).imported(tmp_path_factory.mktemp("clean")), queries)


@pytest.mark.parametrize("seed", range(10))
def test_a_messy_survey_gives_the_clean_result(seed, tmp_path, queries, clean_errors):
    rng, table = np.random.default_rng(seed), messy.clean(visits=2)
    for mess in (*MESSES, messy.renamed):
        if seed == 0 or rng.random() < 0.5:
            table = mess(table, rng)
    if table.headings.get("receiver") == "laptop no.":
        with pytest.raises(SurveyError, match="laptop no"):
            table.imported(tmp_path / "refused")
        table = messy.Table(table.logs)
    survey = table.imported(tmp_path / "logs")
    if round_trip := (None, "out.npz", "out")[seed % 3]:
        survey.export(tmp_path / round_trip)
        survey = Survey(tmp_path / "again.survey", create=True)
        survey.add(tmp_path / round_trip)
    assert errors(survey, queries) == pytest.approx(clean_errors, rel=TOLERANCE)


@pytest.mark.parametrize("seed", range(2))
def test_an_ordinary_device_beside_a_neighbour_is_asked_for_and_then_right(seed, tmp_path):
    rng = np.random.default_rng(seed)
    tidy = messy.clean(messy.PHONE).imported(tmp_path / "tidy").evaluate().statistics.mean
    table = messy.shuffled(messy.staggered(messy.with_neighbour(messy.clean(messy.PHONE)), rng), rng)
    survey = table.imported(tmp_path / "messy")
    with pytest.raises(SurveyError, match=f"several transmitters.*{spelling(messy.PHONE)}.*--sender"):
        survey.evaluate()
    survey.choose(sender=spelling(messy.PHONE))
    assert survey.evaluate().statistics.mean == pytest.approx(tidy, rel=TOLERANCE)
