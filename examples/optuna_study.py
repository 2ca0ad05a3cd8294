"""An Optuna study of `train ppo` that prunes its weak trials. It needs `optuna`.

    python examples/optuna_study.py --deals test:2000

In 20 s it prunes five of ten trials, and the best wins 18.1% of those deals (16.5 to 19.9%).

`on_validation` reports each point of a trial's learning curve, and stops the trial if it is behind
the median of the earlier ones. Trials are chosen on validation deals, which flatters the best one,
so it is evaluated again on other deals.
"""

from pathlib import Path

import optuna
import typer

from klondike_training import evaluate, train_ppo


def objective(trial, out, **settings):
    """Trains with the settings that the trial suggests, and returns the best win rate."""
    win_rates = []

    def report(point):
        win_rates.append(point["win_rate"])
        trial.report(point["win_rate"], point["steps"])
        if trial.should_prune():
            raise optuna.TrialPruned  # the run keeps a checkpoint, and can be resumed

    train_ppo(
        out / f"trial-{trial.number}",
        learning_rate=trial.suggest_float("learning_rate", 1e-5, 3e-2, log=True),
        entropy_weight=trial.suggest_float("entropy_weight", 1e-4, 1e-1, log=True),
        on_validation=report,
        progress=False,
        **settings,
    )
    return max(win_rates)


def main(
    draw: int = 3,
    trials: int = 10,
    steps: int = 32_768,
    validation_deals: int = 500,
    seed: int = 0,
    deals: str = "test:1000",
    out: Path = Path("runs/optuna"),
):
    settings = {"draw": draw, "steps": steps, "validation_deals": validation_deals, "seed": seed}
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(lambda trial: objective(trial, out, games=64, validations=4, **settings), trials)
    print(study.trials_dataframe(("number", "state", "value", "params")).to_string(index=False))
    print(evaluate({"best": out / f"trial-{study.best_trial.number}"}, draw=draw, deals=deals))


if __name__ == "__main__":
    typer.run(main)
