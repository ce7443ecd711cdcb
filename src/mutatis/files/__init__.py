"""Read the tables that people really have, and write results without harming any file."""

from mutatis.files._csv_text import csv_text
from mutatis.files._read import LoadedTable, read_table
from mutatis.files._write import refuse_other_folder, refuse_overwrite, write_files

__all__ = [
    "LoadedTable",
    "csv_text",
    "read_table",
    "refuse_other_folder",
    "refuse_overwrite",
    "write_files",
]
