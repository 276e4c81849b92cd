"""The tasks that we ship, registered as `secondhand/NAME-v0` as soon as Gymnasium is in use."""

import sys
from typing import Any

ENTRY_POINTS = {
    "BitFlip": "secondhand.tasks.bit_flip:bit_flip",
    "ClothDiagonal": "secondhand.tasks.cloth:diagonal",
    "ClothHang": "secondhand.tasks.cloth:hang",
    "ClothTape": "secondhand.tasks.cloth:tape",
    "Particle": "secondhand.tasks.particle:particle",
    "PegInsert": "secondhand.tasks.peg:peg_insert",
    "Stack": "secondhand.tasks.stack:stack",
    "Gridworld": "secondhand.tasks.gridworld:Gridworld",
}


def register_when_wanted() -> None:
    """Importing Gymnasium here would double the start-up time of every command."""
    if "gymnasium" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register() -> None:
    import gymnasium

    for name, entry_point in ENTRY_POINTS.items():
        gymnasium.register(f"secondhand/{name}-v0", entry_point)


class _AfterGymnasium:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "gymnasium":
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]  # an editable install has its own
        spec: Any = next(filter(None, (one.find_spec(name, path, target) for one in later)), None)
        if spec:
            load = spec.loader.exec_module

            def load_and_register(module: Any) -> None:
                load(module)
                _register()

            spec.loader.exec_module = load_and_register
        return spec
