"""The official Elasticsearch client, for whichever of Elasticsearch and OpenSearch is at an address."""

import re
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from elastic_transport import ConnectionTimeout, HttpHeaders, NodeConfig, TlsError, TransportError, Urllib3HttpNode
from elastic_transport.client_utils import url_to_node_config
from elasticsearch import ApiError, Elasticsearch
from elasticsearch.serializer import OrjsonSerializer

from dist_kbp.errors import InputError, StoreError
from dist_kbp.search.address import Address

_PRODUCT = "x-elastic-product"
_OPENSEARCH = re.compile(rb'"distribution"\s*:\s*"opensearch"|"security_exception"')
_GREETING_SECONDS, _REQUEST_SECONDS = 5, 120


class NoSearchServerError(StoreError):
    """Something else answers at the address."""


class UnreachableError(StoreError):
    """Nothing answers at the address."""


class _OpenSearchNode(Urllib3HttpNode):
    """OpenSearch refuses the client's vendor media types, and lacks the header that the client looks for."""

    def perform_request(self, method: str, target: str, body: Any = None, headers: Any = None, **options: Any) -> Any:  # type: ignore[override]
        for name in ("accept", "content-type"):
            if name in headers:
                headers[name] = headers[name].replace("vnd.elasticsearch+", "").split(";")[0]
        response = super().perform_request(method, target, body=body, headers=headers, **options)
        response.meta.headers[_PRODUCT] = "Elasticsearch"
        return response


def connect(address: Address) -> Elasticsearch:
    try:
        config = url_to_node_config(address.url, use_default_ports_for_scheme=True)
    except ValueError as error:
        raise InputError(f"Cannot read the URL {address.url}. Write it as https://host:9200.") from error
    if config.scheme == "https":
        config = replace(config, ssl_context=ssl.create_default_context(cadata=address.ca_certificates))
    headers = {"authorization": address.authorization} if address.authorization else {}
    with explained(address):
        node_class = _node_class(address, config, headers)
    address.check_name()
    return Elasticsearch(
        [config],
        node_class=node_class,
        headers=headers,
        serializer=OrjsonSerializer(),
        request_timeout=_REQUEST_SECONDS,
        retry_on_status=(),  # These retries would not wait.
        meta_header=False,
    )


def _node_class(address: Address, config: NodeConfig, credentials: dict[str, str]) -> type[Urllib3HttpNode]:
    """Credentials go only to a server that asks for them, since the address may be that of any web server."""
    with closing(Urllib3HttpNode(config)) as node:
        for headers in ({}, credentials):
            meta, body = node.perform_request("GET", "/", None, HttpHeaders(headers), _GREETING_SECONDS)
            if meta.status != 401:
                break
    if meta.headers.get(_PRODUCT) == "Elasticsearch" and meta.status != 401:
        return Urllib3HttpNode
    if meta.status in (200, 403) and _OPENSEARCH.search(body):  # A user who may only read indexes gets 403.
        return _OpenSearchNode
    if meta.status == 401 or meta.status >= 500:
        raise _refusal(address, meta.status, None)
    remedy = "Check the URL and its port."
    raise NoSearchServerError(f"{address.url} is neither Elasticsearch nor OpenSearch (HTTP {meta.status}). {remedy}")


def reason(error: Any) -> str:
    """One line for the `error` of a response or of a bulk item. Any other body, such as a proxy's page, gives none."""
    if not isinstance(error, dict):
        return ""
    cause = (error.get("root_cause") or [error])[0]
    return " ".join(f"{cause.get('type')}: {cause.get('reason')}".split())[:300]


def _refusal(address: Address, status: int, error: Any) -> StoreError:
    if status == 401:
        cause = "refused the credentials" if address.authorization else "needs credentials"
        return StoreError(f"{address.url} {cause}. Set DIST_KBP_API_KEY, or DIST_KBP_USER and DIST_KBP_PASSWORD.")
    remedy = f"Check your privileges on {address.name}-*." if status == 403 else "Check the server, and try again."
    return StoreError(f"{address.url} answered {', '.join(filter(None, [f'HTTP {status}', reason(error)]))}. {remedy}")


@contextmanager
def explained(address: Address) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        details = error.body.get("error") if isinstance(error.body, dict) else None
        raise _refusal(address, error.meta.status, details) from error
    except TlsError as error:
        remedy = "If its certificate is from your own authority, give that in DIST_KBP_CA_FILE; with no TLS, use http."
        raise UnreachableError(f"No secure connection to {address.url} ({error.message}). {remedy}") from error
    except TransportError as error:
        cause = "no answer in time" if isinstance(error, ConnectionTimeout) else str(error.message).rpartition(": ")[2]
        remedy = "Check that the server is running, and the URL's scheme and port."
        raise UnreachableError(f"Cannot reach {address.url} ({' '.join(cause.split())[:200]}). {remedy}") from error
