"""Transcripts hold every prompt and answer, and a run's files hold no key."""

import json

import pytest

from klondike_agents import BatchedAgent
from klondike_env import Game, InputError
from klondike_training import evaluate, load_results
from klondike_training.evaluation.transcripts import transcript_of
from processes import run_klondike

SHORT = {"illegal": "ignore", "max_episode_steps": 40, "deals": [0, 1, 2]}
CHATTER = '''
def chatter(prompt, mask, **options):
    """Gives no move at first, and the first move on offer when it is asked again."""
    if "was not played" not in prompt:
        return "Let me think.\\n<b>♠</b> \\ud83d"
    return f"Move: {prompt.rpartition('Moves: ')[2].split(', ')[0]}"

chatter.observation, chatter.plays, chatter.thread_safe = "text", "planning", True
'''


@pytest.fixture(scope="module")
def chatter(tmp_path_factory):
    file = tmp_path_factory.mktemp("agents") / "transcribed_agent.py"
    file.write_text(CHATTER, encoding="utf-8")
    return f"{file}:chatter"


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_transcript_has_each_answer_at_its_place_in_the_game(chatter, tmp_path, is_stored):
    agents = {"model": chatter, "expert": "expert"}
    results = evaluate(agents, transcripts=True, out=tmp_path if is_stored else None, **SHORT)
    assert set(results.transcripts["agent"]) == {"model"}
    assert len(results.transcripts) == results.games.query("agent == 'model'")["answers"].sum()
    assert transcript_of(results.row("expert", 1)) == []

    row = results.row("model", 1)
    transcript, moves = transcript_of(row), row["moves"].split()
    unplayed, first = transcript[:2]
    assert (unplayed.answer, unplayed.move) == ("Let me think.\n<b>♠</b> \ud83d", None)
    assert "was not played" in first.prompt
    assert first.answer == f"Move: {first.move}"
    assert unplayed.move_index == first.move_index > 0  # the look through the stock comes first
    assert sum(each.move is None for each in transcript) == row["illegal_answers"]
    for exchange in transcript[::2]:
        game = Game.deal(1)
        for move in moves[: exchange.move_index]:
            game.play(move)
        assert (Game.from_observation(exchange.prompt).observation() == game.observation()).all()


def test_games_in_one_batch_keep_their_own_transcripts():
    class LastOnOffer(BatchedAgent):
        observation, batch_size = "text", 2

        def start(self, seeds):
            return lambda games, prompts, masks: [each.split()[-1] for each in prompts]

    results = evaluate(LastOnOffer(), transcripts=True, **SHORT)
    for deal, lines in results.transcripts.groupby("deal"):
        assert (
            " ".join(lines["move"]).removesuffix(" concede") == results.row("agent", deal)["moves"]
        )
        assert lines["move_index"].tolist() == list(range(len(lines)))


def test_a_resumed_run_has_each_exchange_once(chatter, tmp_path):
    whole = evaluate(chatter, transcripts=True, out=tmp_path, jobs=1, **SHORT).transcripts
    games = tmp_path / "games.jsonl"
    games.write_bytes(games.read_bytes().splitlines(keepends=True)[0])
    with pytest.raises(InputError, match="it was started with transcripts"):
        evaluate(chatter, out=tmp_path, resume=True, **SHORT)
    evaluate(chatter, transcripts=True, out=tmp_path, resume=True, jobs=1, **SHORT)
    assert load_results(tmp_path).transcripts.equals(whole)


def test_the_command_keeps_transcripts_only_when_asked(chatter, tmp_path, capsys):
    command = ["evaluate", chatter, "--deals", "0:2", "--illegal", "terminate", "--out"]
    assert run_klondike(capsys, *command, tmp_path / "plain").status == 0
    assert not (tmp_path / "plain" / "transcripts.jsonl").exists()
    assert load_results(tmp_path / "plain").transcripts.empty

    assert run_klondike(capsys, *command, tmp_path / "kept", "--transcripts").status == 0
    assert sorted(load_results(tmp_path / "kept").transcripts["deal"]) == [0, 1]
    assert "You are playing" not in (tmp_path / "kept" / "games.jsonl").read_text()


def test_a_damaged_line_is_named(chatter, tmp_path):
    evaluate(chatter, transcripts=True, out=tmp_path, **SHORT)
    file = tmp_path / "transcripts.jsonl"
    line = json.loads(file.read_bytes().splitlines()[0])
    file.write_text(json.dumps(line | {"move_index": "first"}) + "\n")
    with pytest.raises(InputError, match="line 1: move_index cannot be 'first'"):
        load_results(tmp_path).transcripts  # noqa: B018


def test_transcripts_need_an_agent_that_takes_text():
    with pytest.raises(InputError, match=r"observation='text': expert takes 'features'"):
        evaluate("expert", transcripts=True)


@pytest.mark.parametrize(
    "option",
    [
        "api_key=made-up-secret",
        "OPENAI_API_KEY=made-up-secret",
        "key=made-up-secret",
        "hf_token=made-up-secret",
        "base_url=http://me:made-up-secret@localhost:8000/v1",
        "base_url=http://localhost:8000/v1?version=2&api-key=made-up-secret",
    ],
)
def test_a_key_in_a_spec_is_refused_before_anything_is_written(chatter, tmp_path, capsys, option):
    ending = run_klondike(capsys, "evaluate", f"{chatter}:{option}", "--out", tmp_path / "run")
    assert "environment variable" in ending.error
    assert "made-up-secret" not in ending.out + ending.err
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_options_that_only_sound_like_keys_pass(chatter):
    options = "key=rank,max_tokens=100000000,stop_token=end_of_turn,key_variable=MY_OWN_API_KEY"
    assert evaluate(f"{chatter}:{options}", **SHORT).finished
