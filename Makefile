PYTHON ?= python3
# The release that the tests and figures were made with. The package itself accepts earlier ones too.
TORCH ?= torch==2.13.0
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
LLAMA := $(CURDIR)/.venv/llama.cpp
SAMPLE := out/synthetic-reviews.csv
INPUT ?= $(SAMPLE)
OUTPUT ?= out/$(basename $(notdir $(subst $() ,-,$(subst *,,$(INPUT)))))

.PHONY: demo test test-quick lint browser llama test-runners

demo: .venv/train $(filter $(SAMPLE),$(INPUT))
	$(BIN)/python -m pipelines.run --input "$(INPUT)" --output "$(OUTPUT)" --overwrite $(if $(filter $(SAMPLE),$(INPUT)),--pretrained none --embedding auto --keep trip) $(FLAGS)

test: lint browser
	$(PYTEST)

test-quick: .venv/dev
	$(PYTEST) -m "not slow and not runners"

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The report's tests drive two real browsers. Where one cannot be installed, its tests are skipped, except in CI.
browser:
	@{ command -v chromium && command -v firefox-esr; } >/dev/null || ! command -v apt-get >/dev/null || [ "$$(id -u)" != 0 ] \
		|| { apt-get update -qq && apt-get install -y -qq chromium firefox-esr >/dev/null; }

# One test talks to a real language model's server. Where it cannot be installed, that test is skipped, except in CI.
llama:
	@command -v llama-server >/dev/null || [ -x $(LLAMA)/bin/llama-server ] || ! command -v micromamba >/dev/null \
		|| micromamba create --yes --quiet --prefix $(LLAMA) --override-channels --channel conda-forge "llama.cpp=*=cpu*" \
		|| echo "llama.cpp could not be installed."

test-runners: .venv/dev llama
	PATH="$$PATH:$(LLAMA)/bin" $(BIN)/python -m pytest -m runners

$(SAMPLE): pipelines/sample.py pipelines/sample.toml | .venv/train
	$(BIN)/python -m pipelines.sample --output $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/train: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[train]"
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "$(TORCH)" --editable ".[train,stanza,gcp,encoder,llm,dev]"
	touch $@ .venv/train
