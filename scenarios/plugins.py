"""Users' own code, named as `file.py:name`, `module:name` or an entry point."""

import functools
import hashlib
import importlib.util
import inspect
import linecache
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, create_model

from scenarios.document import Document
from scenarios.errors import InputError
from scenarios.explain import nearest
from scenarios.limits import MAX_FILE_BYTES
from scenarios.settings import Settings

_FILE_PLUGIN = re.compile(r"(?P<file>[^\0]+\.py):(?P<name>\w+)")
_PACKED_FILE = re.compile(r"plugins/[^/\\\0]+\.py")
_MODULE_PREFIX = "channelsim_plugin_"


def absolute_plugin(name: str, folder: str | Path) -> str:
    """Make the path in `file.py:name` absolute. Any other name is returned as it is."""
    if match := _FILE_PLUGIN.fullmatch(name):
        return f"{(Path(folder) / Path(match['file']).expanduser()).resolve()}:{match['name']}"
    return name


def resolve_plugins(document: Document) -> None:
    """Make every `file.py:name` in a document absolute, from the folder of whatever named it."""
    document.data = _map_plugins(document.data, lambda key, name: absolute_plugin(name, document.folder_of(key)))


def plugin_names(group: str) -> list[str]:
    """The entry points that installed packages offer in `group`."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group=group).names)


def load_plugin(name: str, group: str | None = None) -> Any:
    """The object that `name` refers to. A bare name is an entry point of `group`, or without a group a module."""
    if match := _FILE_PLUGIN.fullmatch(name):
        module = _load_file(Path(match["file"]).resolve())
        if not hasattr(module, match["name"]):
            own = (key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__)
            raise InputError(f"{match['file']} defines no {match['name']}. {nearest(match['name'], own, 'names')}")
        return getattr(module, match["name"])
    if group and ":" not in name and name not in plugin_names(group):
        raise InputError(f"{name!r} is no installed plug-in; expected FILE.py:NAME or MODULE:NAME")
    try:
        if ":" in name or not group:
            return pkgutil.resolve_name(name if ":" in name else f"{name}:")
        return importlib.metadata.entry_points(group=group)[name].load()
    except Exception as error:
        raise InputError(f"cannot load {name}: {describe_failure(error)}") from error


def describe_failure(error: BaseException) -> str:
    """The error in one line, led by the last place in a user's file that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [
        f"{frame.f_code.co_filename}:{line}: "
        for frame, line in frames
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX)
    ]
    return f"{''.join(places[-1:])}{type(error).__name__}: {error}"


def own_parameters(function: Any, supplied: int) -> list[inspect.Parameter]:
    """Those that a user can set by name, when the caller supplies the first few itself. `**kwargs` is among them."""
    return [
        parameter
        for index, parameter in enumerate(inspect.signature(function).parameters.values())
        if parameter.kind >= parameter.KEYWORD_ONLY
        or (parameter.kind is parameter.POSITIONAL_OR_KEYWORD and index >= supplied)
    ]


def check_parameters(
    function: Any, params: Mapping[str, Any], document: Document, key: str, supplied: int = 1
) -> dict[str, Any]:
    """Check `params`, given at `key`, against the function's own parameters, and fill in their defaults.

    A parameter without an annotation takes values of the same sort as its default.
    """
    try:
        model = _parameter_model(function, supplied)
    except Exception as error:
        raise document.error(key, f"cannot read the plug-in's parameters: {describe_failure(error)}") from error
    checked = document.validate(model, key, dict(params))
    declared = {str(field.alias): getattr(checked, name) for name, field in model.model_fields.items()}
    return declared | (checked.model_extra or {})


def with_defaults(
    function: Any, params: Mapping[str, Any], document: Document, key: str, supplied: int = 1
) -> dict[str, Any]:
    """`params` to be saved, with the function's defaults but for those that a file could not give, such as infinity."""
    defaults = {}
    for name, value in check_parameters(function, params, document, key, supplied).items():
        if type(value) in (bool, int, float, str):
            with suppress(InputError):
                check_parameters(function, {**params, name: value}, document, key, supplied)
                defaults[name] = value
    return defaults | dict(params)


def pack_plugins(data: Any, taken: Collection[str] = ()) -> tuple[Any, dict[str, str]]:
    """Rename every `/abs/x.py:name` in plain data to `plugins/x.py:name`, and return the text of those files too."""
    packed: dict[Path, str] = {}

    def rename(key: str, name: str) -> str:
        file, _, attribute = name.rpartition(":")
        path = Path(file)
        if not path.is_absolute():
            return name
        if path not in packed:
            names = (f"plugins/{path.stem}{f'_{n + 1}' if n else ''}.py" for n in range(len(packed) + len(taken) + 1))
            packed[path] = next(free for free in names if free not in [*packed.values(), *taken])
        return f"{packed[path]}:{attribute}"

    return _map_plugins(data, rename), {name: _read_source(path) for path, name in packed.items()}


def write_plugins(files: Mapping[str, str], folder: str | Path) -> None:
    """Write the files of `pack_plugins` under `folder`."""
    for name in files:
        if not _PACKED_FILE.fullmatch(name):
            raise InputError(f"expected a plug-in file named plugins/NAME.py, got {name!r}")
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _map_plugins(data: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    if isinstance(data, dict):
        return {name: _map_plugins(value, change, f"{key}.{name}".lstrip(".")) for name, value in data.items()}
    if isinstance(data, list):
        return [_map_plugins(value, change, key) for value in data]
    return change(key, data) if isinstance(data, str) and _FILE_PLUGIN.fullmatch(data) else data


def _read_source(path: Path) -> str:
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            return importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{path}: expected text saved as UTF-8 ({error})") from None
    raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 1024**2} MiB")


def _load_file(path: Path) -> ModuleType:
    """Run a file once for each text it has had. Python's own cache goes by size and time, and can miss an edit."""
    source = _read_source(path)
    name = _MODULE_PREFIX + hashlib.sha256(f"{path}\0{source}".encode()).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        linecache.checkcache(str(path))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            if isinstance(error, SyntaxError):
                raise InputError(f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}") from error
            raise InputError(describe_failure(error)) from error
    return sys.modules[name]


class _OpenSettings(Settings):
    model_config = ConfigDict(extra="allow")


@functools.cache
def _parameter_model(function: Any, supplied: int) -> type[Settings]:
    parameters = own_parameters(function, supplied)
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(p for p in parameters if p.kind is not p.VAR_KEYWORD):
        default = ... if parameter.default is parameter.empty else parameter.default
        annotation = _annotation_like(default) if parameter.annotation is parameter.empty else parameter.annotation
        # The alias frees parameters to use names that pydantic keeps for itself.
        fields[f"parameter_{index}"] = annotation, Field(default, alias=parameter.name)
    base = _OpenSettings if any(p.kind is p.VAR_KEYWORD for p in parameters) else Settings
    model = create_model("Parameters", __base__=base, __module__=getattr(function, "__module__", __name__), **fields)
    model.model_rebuild()
    return model


def _annotation_like(default: Any) -> Any:
    if type(default) is int:  # `scale=1` may well be given 0.5, and `window=16` needs an int
        return Annotated[float, AfterValidator(lambda value: int(value) if value.is_integer() else value)]
    return type(default) if type(default) in (bool, float, str) else Any
