"""Decision support for dizziness, from the registry to the bedside.

Each command has a function of the same name here. They load on first use, so that assessing
one patient never pays for the libraries that a study needs.
"""

from importlib import import_module
from typing import Any

from cupula.errors import InputError
from cupula.version import VERSION as __version__

_MODULE_OF = {
    "assess": "api.assess",
    "check": "api.check",
    "compare": "api.compare",
    "example": "api.example",
    "export": "api.export",
    "fit_adaptive": "api.adaptive",
    "fit_recovery": "api.recovery",
    "fit_svm": "api.svm",
    "fit_tree": "api.tree",
    "iter_vhit": "api.vhit",
    "load_model": "models.storage",
    "predict": "api.predict",
    "prognosis": "api.assess",
    "read_vhit": "api.vhit",
    "save_model": "models.storage",
    "validate": "api.validate",
}

__all__ = ["InputError", "__version__", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cupula' has no attribute {name!r}")
    return getattr(import_module(f"cupula.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
