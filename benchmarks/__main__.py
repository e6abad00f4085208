"""Run the groups that are named, or all of them, and print a Markdown table."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import arrays, files, gpu, server, video
from daylit.runtime.threads import available

GROUPS = {
    group.__name__: group
    for group in (
        arrays.sizes, arrays.kinds, arrays.networks, arrays.illuminant,
        files.formats, files.commands, files.folders, files.giant,
        video.clips, server.requests, server.review, gpu.gpu,
    )
}  # fmt: skip

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"unknown group {unknown.pop()}; the groups are {', '.join(GROUPS)}")
print(f"{platform.machine()}, {available()} cores, Python {platform.python_version()}\n")
print("| job | daylit | beside | its time | ratio |\n| --- | --- | --- | --- | --- |")
for name in sys.argv[1:] or GROUPS:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        GROUPS[name](Path(folder))
