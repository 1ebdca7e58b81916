"""Where a knowledge base is published, and the credentials for it. No message here repeats what may be a secret."""

import base64
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict
from urllib.parse import unquote, urlsplit

from dist_kbp.errors import InputError
from dist_kbp.storage import Location

_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,99}")
_VISIBLE = re.compile("[!-~]+")


class Credentials(TypedDict, total=False):
    """Each defaults to the variable of its name, such as DIST_KBP_API_KEY."""

    api_key: str | None
    user: str | None
    password: str | None
    ca_file: Location | None


@dataclass(frozen=True, kw_only=True)
class Address:
    """It holds all that a worker on another machine needs."""

    url: str
    name: str
    authorization: str | None = field(repr=False)
    ca_certificates: str | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.url}/{self.name}"

    def check_name(self) -> None:
        if not _NAME.fullmatch(self.name):
            rule = "of up to 100 small letters, digits, - and _, that begins with a letter or a digit"
            raise InputError(f"{self.name[:200]!r} cannot name a knowledge base on {self.url}. Give a name {rule}.")


def is_web(location: Location) -> bool:
    return os.fspath(location).casefold().startswith(("http://", "https://"))


def has_credentials(location: str) -> bool:
    return is_web(location) and "@" in location


def check_folder(location: Location, action: str) -> None:
    if is_web(location):
        remedy = "Give the folder that it was published from."
        raise InputError(f"Cannot {action} a knowledge base at an HTTP address, which serves only queries. {remedy}")


def address_of(url: str, name: str | None, credentials: Credentials) -> Address:
    """With no `name`, the URL ends in it."""
    if unknown := credentials.keys() - Credentials.__annotations__.keys():
        raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}")
    try:
        parts = urlsplit(url)
        # A password with a bare / ? or # spills into the rest of the URL.
        is_plain = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.path)
    except ValueError:
        is_plain = False
    if not (is_web(url) and is_plain and _VISIBLE.fullmatch(host := parts.netloc.rpartition("@")[2])):
        form = "https://host:9200" + "/NAME" * (name is None)
        raise InputError(f"Cannot read the server's URL. Write it as {form}, and percent-encode any password in it.")
    path = parts.path.rstrip("/")
    if name is None:
        path, _, name = path.rpartition("/")
    in_url = Credentials(user=unquote(parts.username or ""), password=unquote(parts.password or ""))
    in_environment = Credentials(
        api_key=os.environ.get("DIST_KBP_API_KEY"),
        user=os.environ.get("DIST_KBP_USER"),
        password=os.environ.get("DIST_KBP_PASSWORD"),
    )
    return Address(
        url=f"{parts.scheme}://{host}{path}",
        name=name,
        authorization=_authorization([credentials, in_url, in_environment]),
        ca_certificates=_certificates(credentials.get("ca_file") or os.environ.get("DIST_KBP_CA_FILE")),
    )


def _authorization(sources: list[Credentials]) -> str | None:
    """By the first source that names a key or a user. A user's password may come from any."""
    password = next(filter(None, (source.get("password") for source in sources)), "")
    for source in sources:
        if key := (source.get("api_key") or "").strip():
            if not _VISIBLE.fullmatch(key):
                raise InputError("The API key has spaces or other odd characters. Give its encoded form, on one line.")
            return f"ApiKey {key}"
        if user := source.get("user"):
            return f"Basic {base64.b64encode(os.fsencode(f'{user}:{password}')).decode()}"
    return None


def _certificates(ca_file: Location | None) -> str | None:
    if not ca_file:
        return None
    import ssl

    try:
        text = Path(ca_file).read_text(encoding="ascii", errors="ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the CA file {ca_file} ({error}). Give a file of PEM certificates.") from error
    return text
