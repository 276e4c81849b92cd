"""The character, mental and prediction networks, as one pass over rows in time order.

Every episode is both a query and part of the past of the agent's later ones, so the cost is linear
in the log and nothing is padded.
"""

from typing import Any, NamedTuple

from secondhand.observer import heads
from secondhand.observer.design import Design
from secondhand.observer.grids import pooled
from secondhand.observer.layers import State, Tape, Weights, dense, join, relu, sigmoid

SHARPNESS = 3  # a glimpse adds up over many steps, so the edge of the view must learn to be hard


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


def forward(
    design: Design, weights: Weights, rows: Rows, state: State, noise: Any = None
) -> tuple[dict[str, Any], State]:
    """What each head predicts at each row, and the state for the rows that follow.

    `noise` is standard normal, and samples the character through the bottleneck while training.
    """
    xp, tape = rows.reward.__array_namespace__(), Tape(state)
    kind = weights["event"].bias.dtype
    goes_on = (~rows.new_episode[:, None]).astype(kind)
    planes = bearings = None
    if design.grid:
        planes = rows.planes.astype(kind)
        bearings = design.grid.bearings(planes)

    seen = _encode(design, weights, rows, planes, bearings)
    chosen = (rows.action[:, None] == xp.arange(design.actions)).astype(kind)
    event = relu(dense(weights["event"], seen, chosen, rows.reward[:, None]))

    found: dict[str, Any] = {}
    temper = xp.zeros((len(seen), design.memory), kind)
    if design.character:
        found = _character(design, weights, rows, event, tape)
        character = found["character"]
        if noise is not None:
            character = character + xp.exp(found["log_spread"]) * noise
        temper = relu(dense(weights["temper"], character))

    inputs = [seen]
    if design.mental:
        news = [tape.previous("event", event) * goes_on]
        if design.keeps_map:
            remembered, gone = _map(weights, planes, bearings, temper, goes_on, tape)
            news.append(gone)
            inputs.append(pooled(remembered, bearings).reshape(len(seen), -1))
            if design.successor or design.beliefs:
                planes = xp.concat([planes, remembered], axis=1)
        drive = dense(weights["mental"], *news) + dense(weights["mood"], temper)
        inputs.append(tape.gated("mental", drive, goes_on))

    trunk = dense(weights["trunk"], *inputs)
    if design.character:  # scaling as well as shifting lets the character choose among objects
        sway = dense(weights["sway"], temper)
        trunk = trunk * (1 + sway[:, : design.hidden]) + sway[:, design.hidden :]
    trunk = relu(trunk)
    trunk = trunk + relu(dense(weights["deeper"], trunk))
    found |= heads.predict(design, weights, trunk, planes)
    if design.hints:
        found["blend"] = heads.blend(weights, trunk, found["action"], rows.hints, rows.evidence)
    return found, tape.after


def _encode(design: Design, weights: Weights, rows: Rows, planes: Any, bearings: Any) -> Any:
    xp = rows.reward.__array_namespace__()
    total = xp.zeros((len(rows.reward), design.hidden), weights["event"].bias.dtype)
    if design.levels:
        total = total + weights["levels"].weight[rows.levels].sum(axis=1) + weights["levels"].bias
    if design.numbers:
        total = total + dense(weights["numbers"], rows.numbers)
    if design.grid:
        total = total + dense(weights["grid"], design.grid.describe(planes, bearings))
    return relu(total)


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
    summary = relu(dense(weights["episode"], sums[:, :-1] / steps, story, xp.log(steps) / 2))
    so_far = join(dense(weights["character"], summary), one)

    finished = tape.previous("episode", so_far) * (1 - goes_on) * same_agent
    past = tape.running("past", same_agent, finished)
    before, after = (total[:, :-1] / (total[:, -1:] + 1) for total in (past, past + so_far))
    return {
        "character": before[:, : design.embedding],
        "log_spread": before[:, design.embedding :],
        "embedding": after[:, : design.embedding],
    }


def _map(
    weights: Weights, planes: Any, bearings: Any, temper: Any, goes_on: Any, tape: Tape
) -> tuple[Any, Any]:
    """The spatial part of the mental state, in place of the paper's convolutional LSTM.

    Each cell keeps its planes as last glimpsed, and one more for having been glimpsed at all.
    Which cells an agent glimpses is learned, from their bearings and its character.
    Also gives how much of each plane has just turned out to be gone.
    """
    xp = planes.__array_namespace__()
    glimpse = sigmoid(SHARPNESS * dense(weights["sight"], temper)[:, None] @ bearings)
    marked = xp.concat([planes, xp.ones_like(planes[:, :1])], axis=1)
    remembered = tape.running("map", goes_on[:, None] * (1 - glimpse), glimpse * marked)
    vanished = relu(tape.previous("planes", planes) - planes)
    return remembered, (vanished @ glimpse.mT)[..., 0] * goes_on
