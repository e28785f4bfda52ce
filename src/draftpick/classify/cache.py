"""A disk cache of the vectors of each task type's anchors, so that each process needn't compute them."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from draftpick._base.fs import replacing
from draftpick.classify.model import SentenceModel
from draftpick.classify.similarity import Vectors

logger = logging.getLogger(__name__)


def cached_vectors(
    model: SentenceModel, groups: Sequence[Sequence[str]], folder: str | None
) -> list[Vectors]:
    """Return the vectors of each group of texts. Its file is named by its texts and the model's files."""
    home = Path(folder).expanduser() if folder else user_cache_path("draftpick", appauthor=False)
    found, failure = [], None
    for texts in groups:
        digest = hashlib.sha256(ascii([model.fingerprint, *texts]).encode()).hexdigest()
        path = home / f"{digest}.npz"
        vectors = _read(path)
        if vectors is None:
            vectors = model.embed(texts)
            try:
                home.mkdir(parents=True, exist_ok=True)
                with replacing(path) as temp_path:
                    np.savez(temp_path, vectors=vectors)
            except OSError as error:
                failure = error
        found.append(vectors)
    if failure:
        logger.warning("can't cache embeddings in %s (%s); set embedding_cache", home, failure.strerror)
    return found


def _read(path: Path) -> Vectors | None:
    # A missing or damaged file is computed again. The archive has a checksum, and NumPy and zipfile
    # report damage with many kinds of error.
    with suppress(Exception), path.open("rb") as file:
        vectors: Vectors = np.load(file)["vectors"]
        return vectors
    return None
