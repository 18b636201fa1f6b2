"""What `read_file` makes of a file's content.

Not read: files that are locked with a password, Outlook's msg files, and automatic list numbers.
An office document's picture is drawn from its copy, with the host's fonts.
"""

from longdesk.documents.document import Source
from longdesk.documents.limits import MAX_BYTES
from longdesk.documents.reader import read_document
from longdesk.documents.request import Reading, ReadRequest

__all__ = ["MAX_BYTES", "ReadRequest", "Reading", "Source", "read_document"]
