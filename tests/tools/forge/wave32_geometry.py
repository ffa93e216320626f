"""A copy of RADV 22.3 in which RADV_PERFTEST=gewave32 holds for geometry shaders too.

radv_get_wave_size() keeps wave64 for a geometry shader that is not NGG. This version calls it before
radv_nir_shader_info_merge() has marked any as NGG, so all are kept; later ones mark them first. forge makes only NGG
geometry shaders, so the copy leaves that test's jump out. It also makes their ballots 32 bits wide, as they are for a
compute shader in wave32: with 64, the driver gives LLVM an ill-typed mbcnt.
"""

import json
import re
from pathlib import Path

_CHOICE = re.compile(
    rb"(\x41\x80\xf8\x03\x0f\x85.{4}"  # if (stage == MESA_SHADER_GEOMETRY
    rb"\x80\xbd\x80\x00{4})\x0f\x84.{4}"  # && !info->is_ngg) goto wave64;
    rb"(.{14}\xc6\x45\x14)\x40",  # info->ballot_bit_size = 64;
    re.DOTALL,
)
_NO_JUMP = b"\x90" * 6


def copy_driver(manifest: Path, folder: Path) -> Path:
    """Writes the library and its manifest to `folder`, and returns the manifest's path."""
    driver = json.loads(manifest.read_text())
    original = Path(driver["ICD"]["library_path"])
    library, choices = _CHOICE.subn(lambda kept: kept[1] + _NO_JUMP + kept[2] + bytes([32]), original.read_bytes())
    if choices != 1:
        raise ValueError(f"{original} is not Debian 12's build for amd64, so its geometry shaders stay in wave64")
    (folder / original.name).write_bytes(library)
    driver["ICD"]["library_path"] = str(folder / original.name)
    (folder / manifest.name).write_text(json.dumps(driver))
    return folder / manifest.name
