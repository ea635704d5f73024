"""Print the folder of cuda.h in NVIDIA's Python packages, or nothing if they are not installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    found = [path for entry in sys.path for path in Path(entry).glob("nvidia/*/include/cuda.h")]
    print(found[0].parent if found else "")
