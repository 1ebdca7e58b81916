"""PDF and Word files. The dates that they record are those of the file, not of the text, and are not used."""

import logging
from typing import IO

from dist_kbp.corpus.parts import Part, Problem, Records


def read_pdf(file: IO[bytes], part: Part) -> Records:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    text = "\n".join(page.extract_text().strip() for page in pypdf.PdfReader(file).pages)
    scan = Problem("no_text", "The PDF has no text layer, as with a scan. Run OCR on it first.")
    yield None, {"id": part.name, "text": text} if text.strip() else scan


def read_docx(file: IO[bytes], part: Part) -> Records:
    """Every paragraph of the body, in tables and tracked insertions too."""
    import docx

    paragraphs = docx.Document(file).element.body.xpath(".//w:p[not(ancestor::w:p)]")
    runs = "(./w:r | ./*[not(self::w:del or self::w:moveFrom)]/w:r)"
    texts = ("".join(run.text for run in paragraph.xpath(runs)) for paragraph in paragraphs)
    yield None, {"id": part.name, "text": "\n\n".join(filter(str.strip, texts))}
