"""Flags that several commands share, each described once."""

from typing import Annotated, Literal

from tyro.conf import Positional, UseAppendAction, arg

Repeated = UseAppendAction[tuple[str, ...]]

_TASK = arg(metavar="TASK", help="A Gymnasium id, or module:id for your own")
_DEMOS = arg(metavar="DEMOS", help="A file or folder of demonstrations, or scripted:N")

Task = Annotated[Positional[str], _TASK]
OptionalTask = Annotated[str | None, _TASK]
Demos = Annotated[Positional[tuple[str, ...]], _DEMOS]
DemosFlag = Annotated[Repeated, _DEMOS]
Run = Annotated[Positional[str], arg(metavar="RUN", help="A run's folder")]
Out = Annotated[
    str | None, arg(metavar="RUN", help="A new folder for the run; by default under runs/")
]
Seed = Annotated[int, arg(metavar="N", help="One seed gives one result")]
Set = Annotated[Repeated, arg(metavar="KEY=VALUE", help="Change a setting of the recipe")]
DemoMap = Annotated[
    Repeated, arg(metavar="KEY=NAMES", help="Select, order and rename a file's keys")
]
TaskArg = Annotated[Repeated, arg(metavar="KEY=VALUE", help="Passed to gymnasium.make")]
Success = Annotated[
    str | None,
    arg(metavar="KEY|MODULE:FUNCTION", help="A key of info, or a function of (observation, info)"),
]
_SUCCESS_AT = arg(help="Whether success counts at an episode's last step, or at any")
SuccessAt = Annotated[Literal["last", "any"], _SUCCESS_AT]
OptionalSuccessAt = Annotated[Literal["last", "any"] | None, _SUCCESS_AT]
Reward = Annotated[
    str | None,
    arg(metavar="MODULE:FUNCTION", help="A function of (observation, action, next_observation)"),
]
Ray = Annotated[
    str | None, arg(metavar="ADDRESS", help="Use the Ray cluster at HOST:PORT, or auto")
]
Collectors = Annotated[
    int | None, arg(metavar="N", help="Step a slow task in so many other processes")
]
Workers = Annotated[
    int | None, arg(metavar="N", help="Runs at once; by default, one for each core")
]
Camera = Annotated[
    str | None, arg(metavar="NAME", help="Learn from this MuJoCo camera's pictures, or `viewer`'s")
]
Depth = Annotated[
    float | None, arg(metavar="METRES", help="Add a depth channel that reaches so far")
]
Pixels = Annotated[int | None, arg(metavar="N", help="A picture's side; usually 64")]
Randomise = Annotated[
    str | None,
    arg(
        metavar="all|none|NAMES",
        help="Vary by episode: texture, lighting, camera, depth, size, physics, delay",
    ),
]
ActorKeys = Annotated[
    str | None,
    arg(metavar="KEYS", help="The observation keys that the policy may see, with commas between"),
]
