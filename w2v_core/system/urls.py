"""The passwords, tokens and signatures in URLs, which are used but never stored or shown.

A URL is opened as it was given. Everything else, from a fingerprint to a message, takes its
`public` form, which is the same however the URL was signed.
"""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any

HIDDEN = "***"
SHORTEST_SOUGHT = 6  # a shorter secret would be found in ordinary words

# Patterns are compiled on first use, which a command without a URL never makes.
# Between URLs: in a chain, such as zip://a.txt::https://host/a.zip, or in a list.
_LINK_END = r"(::(?=/|\w+:[:/])|[,']+(?=\w+://))"
_IN_TEXT = r"""(?i)(?<![a-z0-9+])[a-z0-9+]++://[^\s"<>]*[^\s'"<>.,:;)]"""
_PARTS = r"""(?isx) (?P<scheme> [a-z0-9+._-]+ )://
    (?: (?P<login> [^/?\#]* | [^/?\#:@\[]* : (?!\d+[/?\#]) [^@]* ) @ )?
    (?P<place> (?: [^?\#] | \#(?![\w-]+=) )* ) (?: [?\#] (?P<query> .* ) )?"""
# In these an @ is part of a path or a revision.
_NO_LOGIN = {"file", "local", "memory", "zip", "tar", "git", "github"}
# In these the user names a home folder or a container. Elsewhere it may be a token.
_NAMED_USER = {
    "ftp", "sftp", "ssh", "smb", "hdfs", "arrow_hdfs", "webhdfs",
    "abfs", "abfss", "az", "wasb", "wasbs", "oci",
}  # fmt: skip
_SECRET = r"""(?ix) (?: .* [;~\#] )?? [^=]*? (?:
        token | secret | pass(?:w(?:or)?d|phrase|code) | pwd | signature | credentials?
      | authorization | hmac | jwt | (?: api | app | access | account | auth | rl ) key
      | (?: secret | private | session | subscription ) key | (?: auth | access ) code
      | (?: (?<![a-z]) | (?-i:(?=[A-Z])) ) (?: key | sig | sign | auth | pass | pw | sas | ticket )
      | (?<![a-z]) (?: code | session(?:_?id)? )
    ) _* = (?P<value> .+ )"""
# What comes with a signature, and changes with it: S3, GCS, CloudFront, OSS, COS and Azure.
_SIGNING = r"""(?ix) (?: x-(?:amz|goog|oss|tos|obs)-[\w-]+ | q-[\w-]+ | \w*access(?:key)?id
      | key-?pair-id | keyname | policy | exp(?:ires?|iry)?(?:_at)? | (?:oauth_)?(?:timestamp|nonce)
      | s(?:[eiprstv]|rt|pr|ip|dd|es|k[estv]|[aku]oid|ktid|cid)
    ) ="""


def public(url: str) -> str:
    """`url` with `***` for its login and for its signature. Anything else comes back as it is."""
    return "".join(_split(link)[0] for link in re.split(_LINK_END, url)) if "://" in url else url


def public_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: public(v) if isinstance(v, str) else v for name, v in values.items()}


def masked(text: str, urls: Iterable[str] = ()) -> str:
    """`text` with its URLs made public. The secrets of `urls` are found outside URLs too."""
    for url in urls:
        text = text.replace(url, public(url))
        for link in re.split(_LINK_END, url):
            for secret in _split(link)[1]:
                text = text.replace(secret, HIDDEN) if len(secret) >= SHORTEST_SOUGHT else text
    return re.sub(_IN_TEXT, lambda url: public(url[0]), text) if "://" in text else text


def file_name(url: str) -> str:
    """The last part of the path, whose suffix a query or the rest of a chain would hide."""
    path = re.split(r"::|\?", public(url).partition("://")[2])[0] if "://" in url else url
    return posixpath.basename(path)


def is_signed(url: str) -> bool:
    """Whether a public URL has lost some of its query."""
    return any(f"{mark}{HIDDEN}" in url for mark in "?&#")


def flaw_of(url: str) -> str | None:
    """Why `url` cannot be opened, if that is down to its secret."""
    if "://" not in url:
        return None
    elsewhere = "keep the credentials outside the URL, in fsspec's configuration"
    if f"{HIDDEN}@" in url or is_signed(url):
        return (
            f"{url} lacks its password or signature, which w2v never stores. Give the whole URL "
            f"again, or {elsewhere}."
        )
    links = filter(None, (re.search(_PARTS, link) for link in re.split(_LINK_END, url)))
    if any(re.search("[/?#]", _login(link)) for link in links):  # parsers would quote a piece of it
        return f"The password in {public(url)} has a /, ? or #. Percent-encode it, or {elsewhere}."
    return None


def _login(parts: re.Match[str]) -> str:
    return "" if parts["scheme"].lower() in _NO_LOGIN else parts["login"] or ""


def _split(link: str) -> tuple[str, list[str]]:
    """The public form of one link of a chain, and its secrets."""
    if not (parts := re.search(_PARTS, link)):
        return link, []
    fields = {field: re.fullmatch(_SECRET, field) for field in (parts["query"] or "").split("&")}
    if secrets := [secret["value"] for secret in fields.values() if secret]:
        kept = (f for f, secret in fields.items() if not (secret or re.match(_SIGNING, f)))
        link = link[: parts.start("query")] + "&".join([*kept, HIDDEN])
    user, _, password = _login(parts).partition(":")
    is_named = parts["scheme"].lower() in _NAMED_USER
    if password or (user and not is_named):
        login = f"{user}:{HIDDEN}" if is_named else HIDDEN
        link = link[: parts.start("login")] + login + link[parts.end("login") :]
        secrets += [password] if is_named else [parts["login"], password]
    return link, secrets
