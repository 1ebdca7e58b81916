"""PDF and Word files. The dates that they record are those of the file, not of the text, and are not used."""

import logging
import re
from typing import IO

from dist_kbp.corpus.parts import Part, Problem, Records

_BROKEN_WORD = re.compile(r"(?<![\w-])([\w-]*\w)[-\xad\u2010] *\n(\w[\w-]*)")
_COMPOUND = re.compile(
    r"(?i)(vice|self|half|well)-.*|(co|ex)-(founde|chair|own|author|wife|husband|president).*"
    r"|.*-(based|born|elect|general|owned)|.*-.*-.*|.*\d.*"
)


def read_pdf(file: IO[bytes], part: Part) -> Records:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pages = [page.extract_text().strip() for page in pypdf.PdfReader(file).pages]
    except pypdf.errors.FileNotDecryptedError:
        yield None, Problem("encrypted", "The PDF needs a password. Save a copy that has none.")
        return
    except pypdf.errors.DependencyError as error:
        yield None, Problem("missing_package", f"{error}. For an encrypted PDF, run: pip install 'pypdf[crypto]'")
        return
    if not any(pages):
        yield None, Problem("no_text", "The PDF has no text layer, as with a scan. Run OCR on it first.")
        return
    yield None, {"id": part.name, "text": _unbroken("\n".join(pages))}
    for number in (number for number, page in enumerate(pages, 1) if not page):
        yield number, Problem("no_text", f"Page {number} has no text layer. If it is a scan, run OCR on the PDF.")


def _unbroken(text: str) -> str:
    """Join the words that a line's end divides. A compound keeps its hyphen."""
    hyphenated = {word.strip('.,;:!?()"“”') for word in text.casefold().split() if "-" in word}

    def joined(word: re.Match[str]) -> str:
        compound = f"{word[1]}-{word[2]}"
        is_name = word[2][0].isupper() and not compound.isupper()
        keeps = is_name or compound.casefold() in hyphenated or _COMPOUND.fullmatch(compound)
        return compound if keeps else word[1] + word[2]

    return _BROKEN_WORD.sub(joined, text)


def read_docx(file: IO[bytes], part: Part) -> Records:
    """Every paragraph of the body, in tables, text boxes, form fields and tracked insertions too."""
    import docx

    # Word stores a text box twice, the second time as a fallback for older programs.
    shown = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name() = 'Fallback'])]"
    paragraphs: dict[object, list[str]] = {}
    for run in docx.Document(file).element.body.xpath(shown):
        paragraphs.setdefault(next(run.iterancestors("{*}p"), None), []).append(run.text)
    texts = map("".join, paragraphs.values())
    yield None, {"id": part.name, "text": "\n\n".join(filter(str.strip, texts))}
