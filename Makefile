# Each target builds .venv first, if it needs to. `make test PYTHON=python3.13 VENV=.venv-3.13`
# tries another Python.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
OLDEST := .venv-oldest
DENSIFY := $(VENV)/bin/densify
SIMULATED := sample_data/simulated
SHOWN := -q --format table

.PHONY: demo docs test test-oldest lint bench experiments clean

demo: $(VENV)/.plot
	@echo; echo "== What does each species weigh?"
	$(DENSIFY) parzen sample_data/penguins.csv -c body_mass_g --by species --report modes --plot $(SHOWN)
	@echo; echo "== What will these houses sell for?"
	$(DENSIFY) regress $(SIMULATED)/houses.csv -t price --query $(SIMULATED)/listings.csv --explain $(SHOWN)
	@echo; echo "== Which orders are faulty?"
	$(DENSIFY) outliers $(SIMULATED)/february.csv --lowest 2 $(SHOWN)
	@echo; echo "== What has changed since January?"
	$(DENSIFY) drift $(SIMULATED)/january.csv $(SIMULATED)/february.csv $(SHOWN)
	@echo; echo "== How large is each animal's home range, in square km?"
	$(DENSIFY) parzen $(SIMULATED)/positions.csv --geo lon,lat --by animal --report regions --plot $(SHOWN)
	@echo; echo "== Which model tells the wines apart?"
	$(DENSIFY) compare sample_data/wine.csv $(SHOWN)

# Rewrites the manual's references, shown outputs and pictures. PAGES=README.md runs only that page.
docs: $(VENV)/.dev
	$(BIN)/python -m docs.tools $(PAGES)

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

# The same tests, with each library that densify runs on held to the least version that it asks for.
test-oldest:
	$(PYTHON) -m venv $(OLDEST)
	sed -n '/^dependencies/,/^test/p' pyproject.toml | grep -o '[a-z-]*>=[0-9.]*' | sed 's/>=/==/' \
		> $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install -q -c $(OLDEST)/pins.txt -e '.[test]'
	$(OLDEST)/bin/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.dev $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.cluster
	$(BIN)/python -m benchmarks.bandwidths
	$(BIN)/python -m benchmarks.accuracy

experiments: $(VENV)/.plot
	$(MAKE) -C experiments DENSIFY=$(BIN)/densify PYTHON=$(BIN)/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra in pyproject.toml.
$(VENV)/.plot $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@

clean:
	rm -rf $(VENV) $(OLDEST) build dist *.egg-info experiments/results
