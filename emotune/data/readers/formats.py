"""Selects the reader for a file by its first bytes, then its suffix, then its content."""

import re

from emotune.core.errors import InputError
from emotune.data.options import ReadOptions
from emotune.data.readers import json_rows, transcripts, whatsapp
from emotune.data.readers.decoding import TextFile
from emotune.data.readers.delimited import read_delimited
from emotune.data.readers.files import ByteSource
from emotune.data.table import Table

_UNSUPPORTED_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as XLSX, with no password",
    b"%PDF-": "is a PDF. Export the table as CSV or XLSX",
    b"{\\rtf": "is rich text. Save it as plain text",
    b"\xfd7zXZ": "is compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "is compressed with zstd. Unpack it first",
    b"7z\xbc\xaf": "is compressed with 7-Zip. Unpack it first",
    b"\x1f\x8b": "is compressed twice. Unpack it first",
}
_UNSUPPORTED_SUFFIXES = {
    ".xls",
    ".ods",
    ".bz2",
    ".tar",
    ".tgz",
    ".html",
    ".htm",
    ".xml",
    ".eml",
    ".mbox",
    ".zip",
}
_IMAGE_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|.{4}ftyp(hei[cx]|mif1|avif)",
    re.DOTALL,
)
_BLANK_CONTENT = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\0?\s\0?)*+")
_MAX_BLANK_BYTES = 4096


def is_empty_file(byte_source: ByteSource) -> bool:
    """Return True if `byte_source` holds nothing but a byte-order mark and white space."""
    first_bytes = byte_source.read_head(_MAX_BLANK_BYTES)
    return len(first_bytes) < _MAX_BLANK_BYTES and _BLANK_CONTENT.fullmatch(first_bytes) is not None


def read_byte_source(byte_source: ByteSource, options: ReadOptions) -> Table:
    first_bytes = byte_source.read_head(12)
    if _IMAGE_SIGNATURE.match(first_bytes):
        raise InputError(f"{byte_source.name} is an image, not text. Export the table as CSV or XLSX.")
    for signature, problem in _UNSUPPORTED_SIGNATURES.items():
        if first_bytes.startswith(signature):
            raise InputError(f"{byte_source.name} {problem}.")
    if byte_source.suffix in (".xlsx", ".xlsm"):
        from emotune.data.readers.xlsx.workbook import read_workbook

        return read_workbook(byte_source, options)
    if byte_source.suffix == ".parquet":
        from emotune.data.readers.parquet import read_parquet

        return read_parquet(byte_source)
    if byte_source.suffix in _UNSUPPORTED_SUFFIXES:
        raise InputError(f"{byte_source.name} is not a format that emotune reads. Save it as XLSX or CSV.")
    file = TextFile(byte_source, options.encoding)
    if byte_source.suffix in json_rows.SUFFIXES or json_rows.is_json_file(file):
        table = json_rows.read_json(file, options)
    elif byte_source.suffix in transcripts.SUFFIXES or transcripts.is_transcript_file(file):
        table = transcripts.read_transcript(file)
    elif byte_source.suffix in (".txt", "") and whatsapp.is_whatsapp_export(file):
        table = whatsapp.read_whatsapp(file)
    else:
        table = read_delimited(file, options)
    table.encoding = file.encoding
    return table
