"""From a model's name to its folder: the user's own, or Hugging Face's cache."""

import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from gpuclust.backends.memory import format_bytes
from gpuclust.sentences import folder
from gpuclust.sentences.folder import EmbedderError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class Origin(NamedTuple):
    source: str
    """A folder's absolute path, or a name on the Hugging Face Hub."""
    revision: str = ""
    """A commit on the Hub. With none, that in the cache or else the latest."""


# sentence-transformers' all-MiniLM-L6-v2. Its 8-bit network rounds by the batch, so with that one a
# text's vector would depend on the other rows.
DEFAULT = Origin("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")


def origin_of(name: str | os.PathLike[str] | None) -> Origin:
    if name is None or name == DEFAULT.source:
        return DEFAULT
    path = Path(name).expanduser()
    return Origin(str(path.resolve() if path.is_dir() else name))


def fetched(origin: Origin) -> tuple[Path, Origin]:
    """The folder, and the origin with its revision. What is at hand needs no network."""
    if os.path.isabs(origin.source) and os.path.isdir(origin.source):
        return Path(origin.source), origin
    if not _HUB_NAME.fullmatch(origin.source):
        raise EmbedderError(
            f"There is no folder {origin.source}. Give `embedder` the sentence model's folder, or "
            f"a name on the Hugging Face Hub such as {DEFAULT.source}."
        )
    snapshot = _cached(origin) or _downloaded(origin)
    return snapshot, origin._replace(revision=snapshot.name)


def _cached(origin: Origin) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    tokenizer, *networks = (
        try_to_load_from_cache(origin.source, file, revision=origin.revision or None)
        for file in folder.FILES
    )
    if isinstance(tokenizer, str) and any(isinstance(network, str) for network in networks):
        return Path(tokenizer).parent
    return None


def _downloaded(origin: Origin) -> Path:
    import huggingface_hub as hub

    name, revision = origin.source, origin.revision or None
    try:
        offered = {one.rfilename for one in hub.model_info(name, revision=revision).siblings or ()}
        network = folder.network_among(offered, name)
        # The network comes last, so a download that is cut short does not pass for a whole one.
        wanted = [folder.TOKENIZER, *folder.SETTINGS, folder.weights_of(network), network]
        files = [file for file in wanted if file in offered]
        addresses = (hub.hf_hub_url(name, file, revision=revision) for file in files)
        size = format_bytes(sum(hub.get_hf_file_metadata(one).size or 0 for one in addresses))
        print(
            f"Downloading the sentence model {name} ({size}) from {hub.constants.ENDPOINT} to "
            f"{hub.constants.HF_HUB_CACHE}. This happens once, and your texts are not sent.",
            file=sys.stderr,
        )
        paths = [hub.hf_hub_download(name, file, revision=revision) for file in files]
    except EmbedderError:
        raise
    except Exception as error:  # The client's errors share no base class.
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")
        raise EmbedderError(
            f"The sentence model {name} is not on this machine, and cannot be downloaded "
            f"({cause}). Check its name and the network. Or, on another machine, run `hf download "
            f"{name} --local-dir model`, copy that folder here, and give it to `embedder`."
        ) from error
    return Path(paths[0]).parent
