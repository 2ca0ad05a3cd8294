# Each target sets up what it needs in .venv. Python 3.11 or later is all that must be there.
PYTHON ?= python3
BIN := .venv/bin

PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal
PAGES := README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE docs examples notebooks \
	recipes.mk agents/klondike_agents/solver/PROOFS.md

.PHONY: run test quick test-all lint docs notebooks pictures weights dev

# Train on both draws, compare with the other players, and write a report.
run: .venv/installed-train
	$(BIN)/klondike demo

test: dev
	$(PYTEST) -m "not heavy"

# A cross-section of the tests, to run after each edit.
quick: dev
	$(PYTEST) -m quick

# Every test, also those of heavy optional libraries.
test-all: dev .venv/tianshou
	$(PYTEST)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The manual, the API reference and the notebooks as one site. A broken link fails it.
docs: dev
	rm -rf build/pages && mkdir -p build/pages
	tar -c --exclude __pycache__ $(PAGES) | tar -x -C build/pages
	$(BIN)/jupyter nbconvert --log-level WARN --to markdown build/pages/notebooks/*.ipynb
	$(BIN)/zensical build --clean --strict
	@echo "To read and search it, run: python -m http.server --bind 127.0.0.1 --directory build/site"

notebooks: .venv/installed-train,notebooks
	$(BIN)/jupyter trust notebooks/*.ipynb
	$(BIN)/jupyter lab notebooks

# Run the notebooks in place and remake the GIF; with RUN=runs/demo-1, the report's picture too.
pictures: dev
	$(BIN)/python docs/refresh.py $(RUN)

# Train the shipped weights again from nothing, which takes about 63 CPU hours. See recipes.mk.
weights: .venv/installed-train
	mkdir -p runs/weights
	$(MAKE) -C runs/weights -f ../../recipes.mk KLONDIKE=../../$(BIN)/klondike

dev: .venv/installed-train,dev

# Without its dependencies, which the libraries extra has: it would hold pandas below 3.
.venv/tianshou: .venv/installed-train,dev,libraries
	$(BIN)/pip install --no-deps --constraint constraints.txt tianshou
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing klondike-env[$*] into .venv, which takes a few minutes the first time"
	$(BIN)/pip install --constraint constraints.txt --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
