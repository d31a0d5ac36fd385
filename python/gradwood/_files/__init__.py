"""Tables in files."""

from gradwood._extras import needing

with needing("cli", "reading or writing a table's file"):
    import pyarrow  # noqa: F401
