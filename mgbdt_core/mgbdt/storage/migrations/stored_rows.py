"""Format 2's imputer and autoencoder kept rows and no means, and judged every column alike."""

import numpy as np

from mgbdt.types import State


def add_means(contents: State) -> None:
    if contents.get("model") in ("autoencoder", "imputer") and contents["state"]["masked"]:
        masked = contents["state"]["masked"]
        n_stored, n_columns = np.shape(masked["stored"])
        if not n_stored:
            masked["means"] = np.zeros(np.shape(masked["coefficients"]), np.float32)
            masked["donors"] = masked["stored"]
        if contents["model"] == "autoencoder":
            masked |= {"excuses": np.zeros(n_stored), "leeway": np.ones(n_columns)}
