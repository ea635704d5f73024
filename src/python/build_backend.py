"""meson-python, told that free-threaded Python has no stable ABI, or it would not build."""

import importlib
import sysconfig
from typing import Any

_mesonpy = importlib.import_module("mesonpy")


def __getattr__(hook: str) -> Any:
    return getattr(_mesonpy, hook)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = dict(config_settings or {})
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        given = settings.get("setup-args", [])
        earlier = [given] if isinstance(given, str) else given
        settings["setup-args"] = [*earlier, "-Dpython.allow_limited_api=false"]
    return str(_mesonpy.build_wheel(wheel_directory, settings, metadata_directory))
