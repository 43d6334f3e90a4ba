"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
SITE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "site"
