from csisurvey.capture.recorder import Recorded
from csisurvey.capture.simulator import Simulator
from csisurvey.exchange.aliases import with_senders
from csisurvey.radio.senders import FIRST_LABEL
from csisurvey.site.samples import sample
from csisurvey.survey.assemble import load_dataset
from csisurvey.survey.edits import add_capture
from csisurvey.survey.items import Point
from csisurvey.survey.live import store_recorded
from csisurvey.survey.project import Project
from csisurvey.survey.recording import align


def test_live_captures_train_together_with_an_import_whose_sender_is_a_label(tmp_path):
    simulator, phone = Simulator(sample("Classroom").site), 0xA4C3F0857E21

    def heard(sender):
        recordings = align(simulator.capture(1, (2, 2), 20))
        return {node: with_senders(each, {simulator.senders[0]: sender}) for node, each in recordings.items()}

    with Project.open(tmp_path / "site.survey", create=True) as project:
        with project.edit("Import, then capture") as edit:
            add_capture(edit, 1, Point(1, (1, 1)), heard(FIRST_LABEL + 1))
            store_recorded(edit, 1, Point(1, (2, 2)), Recorded({}, {}, 0, 1, False, phone), heard(phone), "train")
        data = load_dataset(project)
    assert (set(data.capture), data.notes) == ({1, 2}, ())
