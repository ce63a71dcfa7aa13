"""The largest input that Palate takes. docs/inputs.md states each of these."""

MAX_RECORD_BYTES = 32 << 20
MAX_TEXT_CHARACTERS = 2_000_000
MAX_ID_CHARACTERS = 2_000
MAX_JSON_DEPTH = 1_000
MAX_RAW_CHARACTERS = 100_000  # Of a rejected record, as stored.
MAX_UNPACKED_BYTES = 512 << 20  # Of a file that must be held in memory: a workbook, or gzipped Parquet.
MAX_JSON_TABLE_BYTES = 128 << 20  # Parsed, it takes several times as much.
MAX_SHEET_CELLS = 30_000_000
MAX_CLASSES = 101
