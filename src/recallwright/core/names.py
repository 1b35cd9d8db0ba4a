"""Makes a hit's name fit to be committed: with no credential in it, and not a document's text."""

import re
from hashlib import sha256

TEXT_ID = "text:"
_DIGEST = "sha256-"
_SIGNATURE = r"sig|signature|hmac|x-(?:amz|goog|oss)-(?:signature|credential|security-token)"
_TOKEN = r"(?:access|auth|id|_)?_?token_*|api[_-]?key|auth|tempauth|jwt|password|secret"
# What Azure, S3, CloudFront and Google Cloud Storage put beside a signature. Much of it changes with each link.
_SIGNED = (
    r"s[vetprsi]|s[pd]r|sip|srt|sdd|ses|sk[a-z]{1,3}|rsc[a-z]|x-(?:amz|goog|oss)-[\w-]+|x-id|response-content-\w+"
    r"|expires|policy|key-pair-id|(?:aws|oss)accesskeyid|googleaccessid"
)
_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/\s]+@")
_CREDENTIAL = re.compile(
    rf"""([?&](?:amp;)?(?:{_SIGNATURE}|{_TOKEN})=)(?!{_DIGEST}|\$\{{)[^&#\s"'<>()\[\]]+""", re.IGNORECASE
)
_PART_OF_SIGNATURE = re.compile(rf"(?:{_SIGNATURE}|{_SIGNED})=", re.IGNORECASE)
_HAS_SIGNATURE = re.compile(rf"(?:^|&)(?:{_SIGNATURE})=", re.IGNORECASE)
_IS_TOKEN = re.compile(rf"({_TOKEN})=(?!{_DIGEST})(.+)", re.IGNORECASE)
_FILE = re.compile(r"/[^/]*\.(?!php|as[ph]|jsp|cgi)[a-z]{2,4}$", re.IGNORECASE)
_URL = re.compile(r"([^?#]*)\?([^#\s]*)(#.*)?")
_DOCUMENT_TYPES = "pdf|docx?|pptx?|xlsx?|mdx?|txt|html?|rst|csv|json"
_FILE_NAME = re.compile(rf"(?!.*(?:[.!]\s|。)).{{1,60}}\.(?:{_DOCUMENT_TYPES})", re.IGNORECASE)
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\uffff]")
_LONGEST_UNSPACED_WORD = 3


def without_credentials(name: str) -> str:
    """Takes the password, the signature and the tokens out of a name that is a URL.

    Where the path names no file, a token may be all that tells two documents apart, so its digest stays.
    """
    if "@" in name:
        name = _PASSWORD.sub("://", name)
    if "=" not in name or not (url := _URL.fullmatch(name)):
        return name
    is_signed, kept = _HAS_SIGNATURE.search(url[2]), []
    for parameter in url[2].split("&"):
        if token := _IS_TOKEN.fullmatch(parameter):
            kept += [] if _FILE.search(url[1]) else [f"{token[1]}={_DIGEST}{_digest(token[2])}"]
        elif not (is_signed and _PART_OF_SIGNATURE.match(parameter)):
            kept.append(parameter)
    return url[1] + (f"?{'&'.join(kept)}" if kept else "") + (url[3] or "")


def mask_urls(text: str, mask: str) -> str:
    """Masks the password, the signature and the tokens of each URL in a text."""
    if "@" in text:
        text = _PASSWORD.sub(rf"\1{mask}@", text)
    return _CREDENTIAL.sub(rf"\1{mask}", text) if "=" in text else text


def is_prose(text: str) -> bool:
    """Says whether a text may be a piece of a document, as anything may but one word or a file's name."""
    has_words = len(text.split()) > 1 or len(_UNSPACED.findall(text)) > _LONGEST_UNSPACED_WORD
    return has_words and not _FILE_NAME.fullmatch(text)


def text_id(text: str) -> str:
    """Names a hit that has nothing but its text."""
    return TEXT_ID + _digest(" ".join(text.split()))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
