"""Input size limits. docs/files.md lists them for users."""

MAX_CELL_CHARACTERS = 1_000_000
MAX_ROW_CHARACTERS = 16_000_000
MAX_COLUMNS = 5_000
MAX_LABELS = 1_000
MAX_LABEL_CHARACTERS = 200
MAX_JSON_DEPTH = 64
MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 4 * 1024**3
# A sheet is held in memory while it is read, so a workbook's limits are lower than a stream's.
MAX_WORKBOOK_BYTES = 1024**3
EXCEL_ROWS = 1_048_576
MAX_SHEET_CELLS = 30_000_000
MAX_EMPTY_SHEET_CELLS = 10_000_000
# A workbook or Parquet file stores a repeated value once. This limits what the repetitions add to its size.
MAX_REPEATED_BYTES = 128 * 1024**2
# Parquet is streamed, so repetitions up to this mean size a cell do not count towards MAX_REPEATED_BYTES.
UNCOUNTED_PARQUET_CELL_BYTES = 2048

MAX_CONTEXT_TURNS = 50
MAX_ROUNDS = 20  # AER voting rounds
DEFAULT_REPLY_TURNS = 6  # context turns for a draft
