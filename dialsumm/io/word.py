"""Word documents as lines of text, which the text formats then read."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from dialsumm.errors import UserError
from dialsumm.limits import check_document

# A text box is stored twice, and so is text whose move is tracked.
_SHOWN = "not(ancestor::w:txbxContent or ancestor::w:moveFrom)"
_BLOCKS = f"descendant::*[self::w:p or self::w:tr][not(ancestor::w:tr)][{_SHOWN}]"


def lines(stream: Any, origin: str) -> Iterator[str]:
    """Of the body, with tracked changes accepted. A table's row is one line, with tabs."""
    from docx import Document

    parts = (part for part in ZipFile(stream).infolist() if "/media/" not in part.filename)
    check_document(sum(part.file_size for part in parts), origin)
    try:
        blocks = Document(stream).element.body.xpath(_BLOCKS)
    except (SyntaxError, LookupError, AttributeError, TypeError, ValueError) as error:
        raise UserError(f"{origin}: it is not a whole .docx document. Save it again.") from error
    for block in blocks:
        cells = [cell.xpath(".//w:p") for cell in block.xpath("w:tc")] or [[block]]
        text = "\t".join("\n".join(map(_text, paragraphs)) for paragraphs in cells)
        yield from (f"{line}\n" for line in text.split("\n"))


def _text(paragraph: Any) -> str:
    return "".join(run.text for run in paragraph.xpath(f".//w:r[{_SHOWN}]"))
