"""The character, mental and prediction networks, as one pass over rows in time order.

Every episode is both a query and part of the past of the agent's later ones, so the cost is linear
in the log and nothing is padded.
"""

from typing import Any, NamedTuple

from secondhand.observer import heads
from secondhand.observer.design import Design
from secondhand.observer.layers import State, Tape, Weights, dense, join, relu
from secondhand.observer.posterior import weighed
from secondhand.observer.scene import Scene


class Rows(NamedTuple):
    """Steps, by agent and then in time order. A design reads only the observations it has."""

    action: Any
    """-1 where it is not known."""
    reward: Any
    new_agent: Any
    new_episode: Any
    new_chapter: Any
    """Where the character net starts on a new episode, or on the next stretch of a long one."""
    levels: Any = None
    numbers: Any = None
    planes: Any = None
    hints: Any = None
    """Rows × hints × actions, as log-probabilities. The first is the one to improve on."""
    evidence: Any = None
    """Rows × hints: how much each hint rests on."""

    def take(self, rows: Any) -> "Rows":
        return Rows(*(None if part is None else part[rows] for part in self))

    def as_strangers(self, opens: Any) -> "Rows":
        """With a new agent at each row that `opens` marks, and at no other."""
        return self._replace(
            new_agent=opens,
            new_episode=self.new_episode | opens,
            new_chapter=self.new_chapter | opens,
        )


def forward(
    design: Design, weights: Weights, rows: Rows, state: State, noise: Any = None
) -> tuple[dict[str, Any], State]:
    """What each head predicts at each row, and the state for the rows that follow.

    `noise` is standard normal, and samples the character through the bottleneck while training.
    """
    xp, tape = rows.reward.__array_namespace__(), Tape(state)
    kind = weights["event"].bias.dtype
    goes_on = (~rows.new_episode[:, None]).astype(kind)
    scene = Scene(design.grid, weights, rows.planes.astype(kind)) if design.grid else None

    seen = _encode(design, weights, rows, scene)
    chosen = (rows.action[:, None] == xp.arange(design.actions)).astype(kind)
    approaches = [scene.approaches(chosen)] if scene else []
    event = relu(dense(weights["event"], seen, chosen, rows.reward[:, None], *approaches))

    found: dict[str, Any] = {}
    character, temper = (xp.zeros((len(seen), n), kind) for n in (design.embedding, design.memory))
    if design.character:
        found = _character(design, weights, rows, event, tape)
        character = found["character"]
        if noise is not None:
            character = character + xp.exp(found["log_spread"]) * noise
        temper = relu(dense(weights["temper"], character))

    def think(reach: int | None) -> tuple[Any, dict[str, Any]]:
        """The trunk and the heads, for an agent that sees this far."""
        mental = []
        if design.mental:
            earlier = [tape.previous("event", event) * goes_on]
            if scene:
                glimpse = scene.glimpse(character, temper, reach)
                earlier.append(scene.recall(f"map {reach}", glimpse, goes_on, tape))
            drive = dense(weights["mental"], *earlier) + dense(weights["mood"], temper)
            mental = [tape.gated(f"mental {reach}", drive, goes_on)]
        outlook = scene.outlook(temper, seen) if scene else []
        trunk = _trunk(design, weights, temper, seen, *outlook, *mental)
        return trunk, heads.predict(design, weights, trunk, scene and scene.layers())

    if design.ranges:
        opinions = [think(reach)[1] for reach in design.ranges]
        return found | weighed(opinions, chosen, rows.new_agent, tape), tape.after
    trunk, said = think(None)
    found |= said
    if design.hints:
        found["blend"] = heads.blend(weights, trunk, found["action"], rows.hints, rows.evidence)
    return found, tape.after


def _trunk(design: Design, weights: Weights, temper: Any, *inputs: Any) -> Any:
    trunk = dense(weights["trunk"], *inputs)
    if design.character:  # scaling as well as shifting lets the character choose among objects
        sway = dense(weights["sway"], temper)
        trunk = trunk * (1 + sway[:, : design.hidden]) + sway[:, design.hidden :]
    trunk = relu(trunk)
    return trunk + relu(dense(weights["deeper"], trunk))


def _encode(design: Design, weights: Weights, rows: Rows, scene: Scene | None) -> Any:
    xp = rows.reward.__array_namespace__()
    total = xp.zeros((len(rows.reward), design.hidden), weights["event"].bias.dtype)
    if not (design.levels or design.numbers or scene):
        return total + 1  # units that began at zero would never get a gradient
    if design.levels:
        total = total + weights["levels"].weight[rows.levels].sum(axis=1) + weights["levels"].bias
    if design.numbers:
        total = total + dense(weights["numbers"], rows.numbers)
    return relu(total + scene.encoded() if scene else total)


def _character(
    design: Design, weights: Weights, rows: Rows, event: Any, tape: Tape
) -> dict[str, Any]:
    """`character` comes from finished episodes alone; `embedding` takes in the row's own too.

    The paper sums the episodes' vectors. Dividing by their number plus one loses nothing of that
    sum, and stays in range for an agent with far more episodes than any in training.
    """
    xp = event.__array_namespace__()
    goes_on = (~rows.new_chapter[:, None]).astype(event.dtype)
    same_agent = (~rows.new_agent[:, None]).astype(event.dtype)
    one = xp.ones_like(goes_on)

    story = tape.gated("story", dense(weights["story"], event), goes_on)
    traits = relu(dense(weights["traits"], event, story))
    sums = tape.running("traits", goes_on, join(traits, one))
    steps = sums[:, -1:]
    overall = join(sums[:, :-1] / steps, xp.log(steps) - 2)
    summary = relu(dense(weights["episode"], overall, story))
    so_far = join(dense(weights["character"], summary, overall), one)

    finished = tape.previous("episode", so_far) * (1 - goes_on) * same_agent
    past = tape.running("past", same_agent, finished)
    before, after = (total[:, :-1] / (total[:, -1:] + 1) for total in (past, past + so_far))
    return {
        "character": before[:, : design.embedding],
        "log_spread": before[:, design.embedding :],
        "embedding": after[:, : design.embedding],
    }
