"""Web pages and web archives."""

import warnings
from typing import IO, Any

from dist_kbp.corpus.parts import LONGEST_RECORD, TOO_LONG, Page, Part, Problem, Records


def article(page: Page) -> dict[str, Any] | Problem:
    """A page's main text, without its menus and comments. A date is taken only from the page's own markup."""
    with warnings.catch_warnings(action="ignore"):  # About proxies for its downloader, which is not used.
        import trafilatura

    if len(page.html) >= LONGEST_RECORD:
        return TOO_LONG
    dates = {"extensive_search": False, "original_date": True}
    found: Any = trafilatura.bare_extraction(
        page.html, include_comments=False, with_metadata=True, date_extraction_params=dates
    )
    if not found or not found.text:
        return Problem("no_text", "The page has no article. If a script draws it, save it from a browser.")
    return {"id": page.id, "text": "\n\n".join(found.text.splitlines()), "title": found.title, "date": found.date}


def read_html(file: IO[bytes], part: Part) -> Records:
    yield None, Page(file.read(LONGEST_RECORD), part.name)


def read_warc(file: IO[bytes], part: Part) -> Records:
    """A document's id is its address and the time of capture. Records about the crawl itself are not documents."""
    from warcio.archiveiterator import ArchiveIterator

    for number, record in enumerate(ArchiveIterator(file), 1):
        if record.rec_type not in ("response", "resource", "conversion"):
            continue
        name = f"{record.rec_headers.get('WARC-Target-URI')} {record.rec_headers.get('WARC-Date')}"
        http = record.http_headers
        kind = ((http.get("Content-Type") if http else record.content_type) or "text/html").casefold()
        if http and http.get_statuscode() != "200":
            yield number, Problem("no_text", f"{name} answered with the status {http.get_statuscode()}.")
        elif "html" in kind:
            yield number, Page(record.content_stream().read(LONGEST_RECORD), name)
        elif kind.startswith("text/plain"):
            yield number, {"id": name, "text": record.content_stream().read(LONGEST_RECORD)}
        else:
            yield number, Problem("unknown_format", f"{name} is {kind}. Only HTML and text are read from an archive.")
