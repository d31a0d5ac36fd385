"""How far the histogram loop is from this machine's floor. It needs GCC or Clang."""

import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ENGINE = HERE.parent / "cpp"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        program, sources = Path(folder, "floor"), [HERE / "floor.cpp", ENGINE / "core/buffer.cpp"]
        subprocess.run(
            ["c++", "-std=c++17", "-O3", "-I", ENGINE, *sources, "-o", program], check=True
        )
        subprocess.run([program], check=True)
