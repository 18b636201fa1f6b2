"""What the auditor's `read_file` makes of a file's content."""

from longdesk.auditors.documents.document import Source
from longdesk.auditors.documents.limits import MAX_BYTES
from longdesk.auditors.documents.reader import read_document
from longdesk.auditors.documents.request import Reading, ReadRequest

__all__ = ["MAX_BYTES", "ReadRequest", "Reading", "Source", "read_document"]
