"""Run folders for the tests of reports and replays."""

import json
from dataclasses import asdict

import pytest

import klondike_training as kt
from klondike_env import Rules


def made_up_results(cards_up, **rules):
    """From how many cards each agent put up on deals 0, 1 and so on. The moves do not match."""
    real = kt.evaluate("expert", deals=range(max(map(len, cards_up.values()))), jobs=1, **rules)
    rows = [
        real.row("expert", deal)
        | {"agent": agent, "won": cards == 52, "vegas_score": 5 * cards - 52}
        for agent, games in cards_up.items()
        for deal, cards in enumerate(games)
    ]
    return kt.Results(real.info | {"agents": {agent: {} for agent in cards_up}}, rows)


@pytest.fixture(scope="session")
def write_training_run():
    def write(folder, win_rates, draw=3, method="ppo"):
        folder.mkdir(parents=True)
        info = {"format": 1, "command": "train", "method": method, "rules": asdict(Rules(draw))}
        seed = int(folder.name) if folder.name.isdecimal() else 0
        info |= {"settings": {"seed": seed, "validation_deals": 100}, "finished": True}
        (folder / "run.json").write_text(json.dumps(info))
        rows = [
            f"{1000 * n},{n},{2 * n},{rate},{rate - 0.05},{rate + 0.05}\n"
            for n, rate in enumerate(win_rates, start=1)
        ]
        header = "steps,seconds,cpu_seconds,win_rate,low,high\n"
        (folder / "progress.csv").write_text(header + "".join(rows))
        return folder

    return write


@pytest.fixture(scope="session")
def odd_name():
    """Markup, a template, mathematics and another script, none of which may be interpreted."""
    return "</script><b id=odd>{{7*7}} $\\bad{$ 名"


@pytest.fixture(scope="session")
def runs(tmp_path_factory, write_training_run, odd_name):
    """Two evaluations that can be paired, one under other rules, and a training run."""
    folder = tmp_path_factory.mktemp("runs")
    shared = {"deals": "test:40", "jobs": 1}
    kt.evaluate(["expert", "random"], out=folder / "first", **shared)
    kt.evaluate({"expert": "tactics", odd_name: "tactics"}, out=folder / "second", **shared)
    kt.evaluate({"vegas": "expert"}, passes=3, out=folder / "limited", **shared)
    write_training_run(folder / "_training", [0.1, 0.2, 0.3])
    return folder
