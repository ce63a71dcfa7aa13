"""Keeps Google's and Hugging Face's clients off the network. It must be imported before any of them is."""

import atexit
import json
import os
import socket
import tempfile
from pathlib import Path

_folder = tempfile.TemporaryDirectory(prefix="palate-gcloud-")
atexit.register(_folder.cleanup)
_credentials = Path(_folder.name, "credentials.json")
_dummies = dict.fromkeys(["client_id", "client_secret", "refresh_token", "token"], "test")
_credentials.write_text(json.dumps({"type": "authorized_user", "expiry": "2999-01-01T00:00:00Z", **_dummies}))

# Bound but not listening: a gs:// path in a test without the emulator is refused here, on loopback.
_dead_end = socket.socket()
_dead_end.bind(("127.0.0.1", 0))
atexit.register(_dead_end.close)

USERS_ENVIRONMENT = dict(os.environ)  # For the tests that download a model.
os.environ.update(
    HF_HUB_OFFLINE="1",
    HF_HUB_CACHE=str(Path(_folder.name, "models")),
    STORAGE_EMULATOR_HOST=f"http://127.0.0.1:{_dead_end.getsockname()[1]}",
    NO_GCE_CHECK="true",
    CLOUDSDK_CONFIG=_folder.name,
    GOOGLE_CLOUD_PROJECT="test",
    GOOGLE_APPLICATION_CREDENTIALS=str(_credentials),
    GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",
    GCSFS_NO_TELEMETRY="1",
)
