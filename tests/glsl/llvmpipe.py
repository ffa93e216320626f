"""Mesa's software GL and GLES, through surfaceless EGL."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable, Iterable, Sequence

Sources = dict[str, bytes]  # by the extension that names the stage

SHADER_TYPES = {"vert": 0x8B31, "tesc": 0x8E88, "tese": 0x8E87, "geom": 0x8DD9, "frag": 0x8B30, "comp": 0x91B9}
COMPILE_STATUS, LINK_STATUS, PROGRAM_SEPARABLE, INTERLEAVED = 0x8B81, 0x8B82, 0x8258, 0x8C8C
EGL_OPENGL_ES_API, EGL_OPENGL_API, EGL_NONE = 0x30A0, 0x30A2, 0x3038
EGL_MAJOR_VERSION, EGL_MINOR_VERSION, EGL_PROFILE_MASK, EGL_COMPATIBILITY_BIT = 0x3098, 0x30FB, 0x30FD, 2

os.environ.update(EGL_PLATFORM="surfaceless", LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS="0")
os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
egl = ctypes.CDLL("libEGL.so.1")
egl.eglGetDisplay.restype = egl.eglCreateContext.restype = egl.eglGetProcAddress.restype = ctypes.c_void_p


class RefusedError(Exception):
    """Holds the info log."""


def array(scalar: str, values: Iterable[float]) -> bytes:
    """`scalar` is as the struct module names it."""
    return b"".join(struct.pack(scalar, value) for value in values)


class Context:
    """GL 4.5 with the compatibility profile, or GLES 3.2. Its other attributes are GL's functions, less "gl"."""

    def __init__(self, es: bool) -> None:
        self.es = es
        self.display = ctypes.c_void_p(egl.eglGetDisplay(None))
        egl.eglInitialize(self.display, None, None)
        egl.eglBindAPI(EGL_OPENGL_ES_API if es else EGL_OPENGL_API)
        wanted = [EGL_MAJOR_VERSION, 3, EGL_MINOR_VERSION, 2]
        wanted += [] if es else [EGL_PROFILE_MASK, EGL_COMPATIBILITY_BIT]
        self.handle = ctypes.c_void_p(egl.eglCreateContext(self.display, None, None, array("i", [*wanted, EGL_NONE])))

    def __enter__(self) -> "Context":
        if not self.handle or not egl.eglMakeCurrent(self.display, None, None, self.handle):
            raise OSError("Mesa's EGL gives no context; deploy/setup.sh installs it")
        return self

    def __exit__(self, *_: object) -> None:
        egl.eglMakeCurrent(self.display, None, None, None)
        egl.eglDestroyContext(self.display, self.handle)

    def __getattr__(self, name: str) -> Callable[..., int]:
        return entry_point(name)

    def result(self, function: str, *arguments: object) -> int:
        """For a function whose last parameter takes one integer."""
        value = ctypes.c_int()
        entry_point(function)(*arguments, ctypes.byref(value))
        return value.value

    def require(self, kind: str, handle: int, status: int) -> None:
        if not self.result(f"Get{kind}iv", handle, status):
            log = ctypes.create_string_buffer(1 << 16)
            entry_point(f"Get{kind}InfoLog")(handle, len(log), None, log)
            raise RefusedError(log.value.decode(errors="replace"))

    def link(self, sources: Sources, captured: Sequence[str] = ()) -> int:
        program = self.CreateProgram()
        for stage, text in sources.items():
            shader = self.CreateShader(SHADER_TYPES[stage])
            self.ShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(text)), None)
            self.CompileShader(shader)
            self.require("Shader", shader, COMPILE_STATUS)
            self.AttachShader(program, shader)
        self.ProgramParameteri(program, PROGRAM_SEPARABLE, not {"vert", "frag"} <= sources.keys())
        names = (ctypes.c_char_p * len(captured))(*(name.encode() for name in captured))
        self.TransformFeedbackVaryings(program, len(captured), names, INTERLEAVED)
        self.LinkProgram(program)
        self.require("Program", program, LINK_STATUS)
        return program


@functools.cache
def entry_point(name: str) -> Callable[..., int]:
    result = ctypes.c_void_p if name.startswith("Map") else ctypes.c_int
    function = ctypes.CFUNCTYPE(result)(egl.eglGetProcAddress(f"gl{name}".encode()))
    function.argtypes = None  # type: ignore[assignment]
    return function
