"""The largest input that is read. Each is well above real use; docs/limits.md lists the main ones."""

from csisurvey.survey.recording import MOST_RECORDING_BYTES

MAX_CSI_SHAPE = {"packets": 20_000_000, "links": 256, "antennas": 128, "subcarriers": 8192}
MAX_CAPTURES = 100_000
MAX_CAPTURE_BYTES = MOST_RECORDING_BYTES  # one node's share
MAX_FLOORS = 500
MAX_NAME = 256
MAX_COORDINATE_M = 100_000_000  # map grids count in millions of metres
MAX_TABLE_BYTES = 64_000_000
MAX_TABLE_LINES = 1_100_000  # a spreadsheet may save all of its empty rows
MAX_TABLE_ROWS = 200_000
MAX_TABLE_CELLS = 10_000_000  # of a workbook's sheet, from A1 to its furthest row and column
MAX_WORKBOOK_BYTES = 256_000_000  # unpacked
MAX_FOLDER_FILES = 200_000  # among which logs are looked for
MAX_MANIFEST_BYTES = 256_000_000
MAX_ITEM_NUMBER = 2**31 - 1  # of a point or a capture
MAX_PLAN_BYTES = 64_000_000  # of a GeoJSON file, which may hold tracks as well
MAX_PLAN_SHAPES = 20_000
MAX_PLAN_VERTICES = 200_000
MAX_PLAN_NODES = MAX_PLAN_ZONES = 1000
MAX_PLAN_HOLES = 1000  # in one polygon
