"""The chat model example, against a real server and against one that misbehaves on purpose."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from klondike_training import evaluate, load_results
from processes import run_klondike

pytestmark = pytest.mark.heavy

KEY = "made-up-key-0123456789"


@pytest.fixture
def agent(example):
    return f"{example('chat_model.py', 'openai')}:ChatModel"


@pytest.fixture
def fake_server(monkeypatch):
    """Serves `respond(prompt, authorization) -> (status, text)` as the server of `ChatModel`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = request["messages"][-1]["content"]
            status, text = self.server.respond(prompt, self.headers["Authorization"])
            body = {"choices": [{"message": {"content": text}}]}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(body if status == 200 else {"error": text}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
        server.shutdown()


def test_a_small_model_answers_through_a_real_server(agent, example, serve, small_model, capsys):
    example("chat_model.py", "transformers", "fastapi")
    options = ["--host", "127.0.0.1", "--device", "cpu", "--dtype", "float32"]
    _, address = serve("-m", "transformers.cli.transformers", "serve", small_model, *options)
    spec = f"{agent}:model={small_model},base_url={address}/v1,max_tokens=8,temperature=0"
    options = "--deals 0:2 --jobs 2 --illegal terminate --move-seconds 300 --transcripts --out run"
    assert run_klondike(capsys, "evaluate", spec, *options.split()).status == 0
    results = load_results("run")
    assert len(results.transcripts) == results.games["answers"].sum() >= 2
    assert all(prompt.startswith("You are playing") for prompt in results.transcripts["prompt"])
    assert all(answer.strip() for answer in results.transcripts["answer"])


def test_games_wait_in_parallel_and_failed_requests_are_repeated(agent, fake_server):
    all_waiting, refused = threading.Barrier(4, timeout=20), set()

    def respond(prompt, authorization):
        if prompt not in refused:
            refused.add(prompt)
            return 429, "slow down"
        all_waiting.wait()
        return 200, "Move: concede"

    fake_server.respond = respond
    results = evaluate(f"{agent}:model=any", deals="validation:4", jobs=4)
    assert results.games["end_reason"].tolist() == ["conceded"] * 4


@pytest.mark.parametrize("status", [200, 401])
def test_a_key_that_the_server_repeats_is_neither_stored_nor_shown(
    agent, fake_server, capsys, status
):
    fake_server.respond = lambda prompt, authorization: (status, f"You sent {authorization}")
    options = "--deals 0:2 --illegal terminate --transcripts --out run"
    ending = run_klondike(capsys, "evaluate", f"{agent}:model=any", *options.split())
    stored = "".join(file.read_text() for file in Path("run").iterdir())
    assert "You sent Bearer [key]" in (stored if status == 200 else ending.error)
    assert KEY not in stored + ending.out + ending.err


def test_there_is_no_default_server(agent, capsys):
    assert "OPENAI_BASE_URL" in run_klondike(capsys, "evaluate", f"{agent}:model=any").error
