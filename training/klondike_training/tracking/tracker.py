"""The bookkeeping that `Run` and our own trainers share: validations, the curve and the logs."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from klondike_env.rules import Rules
from ..evaluation.agent_specs import AgentSpec, resolve_agent
from ..evaluation.conditions import Conditions
from ..evaluation.metrics import METRICS, WIN_RATE, Metric
from ..evaluation.run import evaluate
from ..runs.curve_file import CLOCKS, Point, write_curve
from ..runs.folder import HeldFolder
from ..runs.groups import DIGEST_FIELDS, recipe_of
from .clock import Clock

if TYPE_CHECKING:
    from .events import EventLog

_OWN_COLUMNS = {*CLOCKS, *(name for metric in METRICS.values() for name in metric.curve_columns)}


@dataclass(frozen=True)
class Validation:
    """How a run's agents are validated: they play the first `deals` of `validation`, once each."""

    rules: Rules
    deals: int
    metric: Metric  # by which the best agent is chosen
    jobs: int
    planning: bool = False
    observation: str = "features"
    conditions: Conditions = field(default_factory=Conditions)

    def resolve(self, agent: Any) -> AgentSpec:
        return resolve_agent(agent, self.rules, self.planning)

    def score(self, spec: AgentSpec) -> Point:
        """Play the deals, and return the win rate and the metric with their intervals."""
        results = evaluate(
            {"the agent": spec.agent},
            deals=f"validation:{self.deals}",
            observation=self.observation,
            jobs=self.jobs,
            **asdict(self.rules),
            **self.conditions.keywords(),
        )
        scores: Point = {}
        for metric in (WIN_RATE, self.metric):
            estimate = metric.estimate(results.outcomes[metric.column])
            scores.update(zip(metric.curve_columns, (round(x, 6) for x in estimate), strict=True))
        return scores


@dataclass
class Progress:
    """How far a run has come, which is where a resumed run starts."""

    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    curve: list[Point] = field(default_factory=list)


class Tracker:
    """Validates agents, and keeps a run's curve, best validation and TensorBoard log up to date.

    Its owner opens the run's folder, checks the arguments, and saves the agents.

    Args:
        validation: How agents are validated.
        folder: The run's open folder. With None, nothing is written.
        progress, best: What a resumed run has done so far, and its best validation.
        save: Called after each validation with its point and whether it is the best so far. The
            curve gains the point only once the agent has been saved.
    """

    def __init__(
        self,
        validation: Validation,
        folder: HeldFolder | None,
        progress: Progress,
        best: Point | None,
        save: Callable[[Point, bool], None],
    ) -> None:
        self.validation, self._folder, self._save = validation, folder, save
        self.steps, self.curve, self.best = progress.steps, progress.curve, best
        self._logged: dict[str, list[float]] = defaultdict(list)  # since the last validation
        self._events = _open_events(folder, self.steps) if folder else None
        self.clock = Clock(progress.seconds, progress.cpu_seconds)

    def progress(self) -> Progress:
        return Progress(self.steps, *self.clock.read(), self.curve)

    def log(self, steps: int, scalars: Mapping[str, float]) -> None:
        """Write numbers to TensorBoard, and keep them for the next point of the curve."""
        self.steps = max(self.steps, steps)
        for name, number in scalars.items():
            self._logged[f"train_{name}" if name in _OWN_COLUMNS else name].append(number)
        self._add_events(steps, "train", scalars)

    def validate(self, agent: Any, steps: int) -> Point:
        """Validate an agent, and return the point that this adds to the curve."""
        clocks = dict(zip(CLOCKS, (steps, *(round(x, 1) for x in self.clock.read())), strict=True))
        spec = self.validation.resolve(agent)
        if self._folder:  # an agent may ask for another observation than the run's default
            self._folder.info["agent_observation"] = spec.observation(self.validation.observation)
        means = {name: round(sum(each) / len(each), 6) for name, each in self._logged.items()}
        point = clocks | self.validation.score(spec) | means
        self.curve.append(point)
        self._logged.clear()
        self.steps = max(self.steps, steps)
        self._store(point)
        return point

    def rewind(self, steps: int) -> None:
        """Forget the curve and the logs after `steps`."""
        self.steps = steps
        self.curve[:] = [point for point in self.curve if point["steps"] <= steps]
        self._logged.clear()
        if self._events:
            self._events.restart(steps)

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _store(self, point: Point) -> None:
        name = self.validation.metric.curve_name
        is_best = self.best is None or point[name] >= self.best[name]  # the later of two equals
        self._save(point, is_best)
        if is_best:
            self.best = point
        if self._folder:
            # A finished run becomes unfinished only now, so a resume that fails leaves it as it
            # was.
            self._folder.update(finished=False, best=summary_of(self.best or point))
            write_curve(self._folder.path, self.curve)
        scores = {each: point[each] for each in (WIN_RATE.curve_name, name)}
        self._add_events(int(point["steps"]), "validation", scores)

    def _add_events(self, steps: int, group: str, scalars: Mapping[str, float]) -> None:
        if self._events:
            self._events.add(steps, {f"{group}/{name}": value for name, value in scalars.items()})


def summary_of(point: Point) -> Point:
    """Return a point's clocks and scores, without the logged means or NaN, which JSON lacks."""
    return {name: x for name, x in point.items() if name in _OWN_COLUMNS and not math.isnan(x)}


def _open_events(folder: HeldFolder, first_step: int) -> "EventLog | None":
    try:
        from .events import EventLog
    except ModuleNotFoundError as error:
        message = "%s is not installed, so %s gets no TensorBoard log"
        logging.getLogger(__name__).warning(message, error.name, folder.path)
        return None
    recipe = recipe_of(folder.info)
    settings = {name: recipe[name] for name in recipe if name not in DIGEST_FIELDS.values()}
    return EventLog(folder.path, first_step, settings)
