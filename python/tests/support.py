"""What the tests share."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
# No bound helps with it, and no machine finishes it.
ENDLESS = (
    "pick seed: u64 from 0..2 ** 60\nlet mixed = seed * 0x9E3779B97F4A7C15\nmaximize (mixed ^ mixed >> 29) * 77777"
)


def command(*words, **options):
    return subprocess.run(
        [sys.executable, "-m", "trommel", *map(str, words)], capture_output=True, text=True, **options
    )


def printed(*words):
    """The results of a command."""
    return [json.loads(line) for line in command(*words, "--format", "jsonl", check=True).stdout.splitlines()]


def flattened(result):
    """A result of the command, as the package names and types it."""
    row = {"number": int(result["number"])} | {key: result[key] for key in ("step", "score") if key in result}
    for name, value in (result["picks"] | result.get("show", {})).items():
        row |= {f"{name}[{at}]": item for at, item in enumerate(value)} if isinstance(value, list) else {name: value}
    return row


def own_columns(results):
    return [{name: value for name, value in row.items() if "." not in name} for row in results]
