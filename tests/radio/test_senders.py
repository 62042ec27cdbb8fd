import pytest

from csisurvey.errors import SurveyError
from csisurvey.radio.senders import FIRST_LABEL, evident_sender, injector, label, named_sender, spelling

OURS, NEIGHBOUR = 0xA4C3F0857E21, 0x3C22FB000001


@pytest.mark.parametrize(
    ("counts", "evident"),
    [
        ([{OURS: 3}], OURS),
        ([{OURS: 100, NEIGHBOUR: 4, 0: 50}] * 8, OURS),
        ([{OURS: 100, NEIGHBOUR: 5000}] + [{OURS: 100}] * 7, OURS),
        ([{injector(128): 100, NEIGHBOUR: 120}] * 8, injector(128)),
        ([{OURS: 100, NEIGHBOUR: 120}] * 8, 0),
        ([{OURS: 20, NEIGHBOUR: 5000}] * 8, 0),
        ([{injector(128): 100, injector(132): 100}] * 8, 0),
        ([{OURS: 100}] * 5 + [{NEIGHBOUR: 100}] * 3, 0),
        ([{OURS + n: 100, NEIGHBOUR: 30} for n in range(8)], 0),
        ([{0: 100}], 0),
    ],
)
def test_a_sender_is_evident_only_without_a_rival(counts, evident):
    assert evident_sender(counts) == evident


@pytest.mark.parametrize("sender", [OURS, injector(128), FIRST_LABEL + 1])
def test_a_sender_reads_back_as_it_is_shown(sender):
    assert named_sender(spelling(sender)) == named_sender(label(sender)) == sender


def test_other_spellings():
    assert named_sender(" A4-C3-F0-85-7E-21") == named_sender("a4c3.f085.7e21") == OURS
    assert named_sender("sender 2") == FIRST_LABEL + 2
    assert named_sender("00:16:ea:12:34:56", [OURS, injector(128)]) == injector(128)
    with pytest.raises(SurveyError, match="injector-128, injector-132"):
        named_sender("injector", [injector(132), injector(128)])
    with pytest.raises(SurveyError, match="not a sender"):
        named_sender("a4:c3")
