r"""A chat model as an agent, behind any server that has OpenAI's API. It needs `openai`.

    transformers serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8000

    export OPENAI_BASE_URL=http://localhost:8000/v1
    klondike evaluate examples/chat_model.py:ChatModel:model=HuggingFaceTB/SmolLM2-135M-Instruct \
        --deals validation:8 --jobs 8 --illegal terminate --move-seconds 600 --transcripts

`--jobs` is the number of games that wait for the server at once. The key is read from the
environment and is never an option, because an agent's options are written to the run's files.
"""

import os

import openai

from klondike_env import InputError

REQUEST = 'End your answer with a line that has "Move:" and the name of your move.'
SHORTEST_KEY = 8  # a shorter one is a placeholder for a local server, such as "EMPTY"


class ChatModel:
    """Asks a model for each move in a new chat, since every prompt holds all that the player knows.

    Args:
        model: The model's name on the server.
        base_url: The server's address. Without it, the variable `OPENAI_BASE_URL` must have one.
        key_variable: The environment variable that holds the key, if the server wants one.
        retries: How often the client repeats a request after a failure such as a rate limit.
        max_tokens, temperature, reasoning_effort: Passed to the server, if they are given.
    """

    observation, plays, thread_safe = "text", "planning", True

    def __init__(
        self,
        model,
        base_url=None,
        key_variable="OPENAI_API_KEY",
        retries=5,
        max_tokens=openai.omit,
        temperature=openai.omit,
        reasoning_effort=openai.omit,
    ):
        base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        if not base_url:
            raise InputError("name the server with the option base_url, or in OPENAI_BASE_URL")
        if key_variable != "OPENAI_API_KEY" and key_variable not in os.environ:
            raise InputError("key_variable must be the name of an environment variable that is set")
        key = os.environ.get(key_variable, "").strip() or "none"
        if not (key.isascii() and key.isprintable()):  # the client's error would quote it
            raise InputError(f"the key in {key_variable} has a character that no key has")
        self.name = str(model)
        self._client = openai.OpenAI(base_url=base_url, api_key=key, max_retries=retries)
        self._settings = {
            "model": self.name,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "reasoning_effort": reasoning_effort,
        }

    def act(self, prompt, mask):
        messages = [{"role": "system", "content": REQUEST}, {"role": "user", "content": prompt}]
        try:
            reply = self._client.chat.completions.create(messages=messages, **self._settings)
        except openai.APIError as error:
            reason = self._without_key(str(error.body or error.__cause__ or error))
            raise ConnectionError(f"{type(error).__name__} from the server: {reason}") from None
        return self._without_key(reply.choices[0].message.content or "")

    def _without_key(self, text):
        """Some servers quote a key that they refuse."""
        key = self._client.api_key
        return text.replace(key, "[key]") if len(key) >= SHORTEST_KEY else text
