"""Packs the Recallwright that is running into a wheel, so that CI installs this very one and fetches it nowhere."""

from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.requirements import Requirement

from recallwright.scaffold.suite import demo_files

_PACKAGE = Path(__file__).resolve().parents[1]
_NOT_FOR_CI = ("dev", "demo", "label")


def own_wheel() -> tuple[str, bytes]:
    """Gives the wheel's name and content, which are the same each time."""
    installed = distribution("recallwright")
    stem = f"recallwright-{installed.version}"
    files = {
        f"recallwright/{path.relative_to(_PACKAGE).as_posix()}": path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    # An editable install has the suite outside the package.
    files |= {f"recallwright/_suite/{name}": text.encode() for name, text in demo_files().items()}
    for name in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    lines = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*lines, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with ZipFile(packed := BytesIO(), "w") as wheel:
        for name, content in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def installed_extras() -> list[str]:
    """Lists the extras that are installed here in full, and that a CI job may so need too."""
    installed = distribution("recallwright")
    extras = (each for each in installed.metadata.get_all("Provides-Extra", []) if each not in _NOT_FOR_CI)
    return [extra for extra in extras if _has_extra(installed, extra)]


def _has_extra(installed: Distribution, extra: str) -> bool:
    try:
        for needed in map(Requirement, installed.requires or ()):
            if needed.marker and needed.marker.evaluate({"extra": extra}):
                distribution(needed.name)
    except PackageNotFoundError:
        return False
    return True


def _digest(content: bytes) -> str:
    return urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()
