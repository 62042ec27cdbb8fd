"""speed.py's process for the Python API: `speed_api.py open|features PROJECT`."""

import sys
from pathlib import Path

from csisurvey import Survey
from stopwatch import timed


def main(part, path):
    with timed("Open and list the points"):
        survey = Survey(path)
        survey.points()
    if part == "open":
        return
    with timed("Load the arrays"):
        data = survey.dataset()
    with timed("Train knn"):  # radiomap is timed in the window and as a command
        survey.train("knn")
    with timed("Evaluate it"):
        survey.evaluate("knn")
    with timed("Report as HTML"):
        survey.report(path.with_suffix(".html"))
    with timed("Locate 1,000 packets"):
        survey.locate(data[:1000])
    with timed("Track 1,000 packets"):
        survey.locate(data[:1000], track=True)
    with timed("Export `.mat`"):
        survey.export(path.with_suffix(".mat"))
    with timed("Export GeoJSON"):
        survey.export(path.with_suffix(".geojson"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
