# Each target sets up what it needs in .venv. Python 3.11 or later is all that must be there.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint docs notebooks pictures dev

# Train on both draws, compare with the other players, and write a report.
run: .venv/installed-train
	$(BIN)/klondike demo

test: dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The API reference, from the docstrings.
docs: dev
	rm -rf build/api
	$(BIN)/python docs/api.py build/api

notebooks: .venv/installed-train,notebooks
	$(BIN)/jupyter trust notebooks/*.ipynb
	$(BIN)/jupyter lab notebooks

# Run the notebooks in place and remake the GIF; with RUN=runs/demo-1, the report's picture too.
pictures: dev
	$(BIN)/python docs/refresh.py $(RUN)

dev: .venv/tianshou

# Without its dependencies, which the dev extra has: it would hold pandas below 3.
.venv/tianshou: .venv/installed-train,dev
	$(BIN)/pip install --no-deps --constraint constraints.txt tianshou
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing klondike-env[$*] into .venv, which takes a few minutes the first time"
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
