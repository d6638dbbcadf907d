DATA ?= corpora
BIN := .venv/bin
UV_INSTALL := $(BIN)/uv pip install -q --python $(BIN)/python

# huggingface-hub overflows on a very large value, which some machines set.
export HF_HUB_ETAG_TIMEOUT := 600
# uv compiles nothing at install time, so Python must be allowed to cache bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-lm test test-all lint weights benchmarks

demo: .venv/plain.stamp
	@mkdir -p demo
	$(BIN)/emotune label examples/inbox.csv --labels support -o demo/labelled.csv --force
	$(BIN)/emotune report demo/labelled.csv --by channel --date-column created -o demo/report.html --force
	@head -n 6 demo/labelled.csv

demo-lm: .venv/plain.stamp
	$(BIN)/emotune label examples/tickets.csv --labels "fed up,worried,pleased" --lm local
	$(BIN)/emotune label --text "The app logged me out in the middle of a payment." --labels support --escalate all --prompt full --explain
	$(BIN)/emotune reply --text "My kettle arrived cracked, and I need it for the weekend."

test: .venv/dev.stamp
	$(BIN)/pytest -q -m "not slow"

test-all: test
	$(BIN)/pytest -q -rfEs -m slow

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

weights: .venv/train.stamp
	$(BIN)/python -m recipes.shipped $(DATA)
	$(BIN)/python -m recipes.epitome $(DATA)

benchmarks: .venv/dev.stamp .venv/benchmarks.stamp
	$(BIN)/python -m benchmarks $(DATA)

.venv/python.stamp: .python-version
	@grep -qs "^version = $$(cat .python-version)\." .venv/pyvenv.cfg \
	  || { python="$$(PYTHON='$(PYTHON)' scripts/find-python)" && "$$python" -m venv --clear .venv; }
	@touch $@

.venv/plain.stamp: pyproject.toml .venv/python.stamp
	$(BIN)/pip install -q -e .
	@touch $@

# On Linux the ordinary torch is a CUDA build of 5 GB. uv selects the build for this machine's GPU, or the
# CPU build, from PyTorch's own site. If that is unreachable, the next rule installs the ordinary build.
.venv/torch.stamp: .venv/python.stamp
	$(BIN)/pip install -q uv
	@$(UV_INSTALL) --torch-backend=auto torch 2>/dev/null \
	  || echo "PyTorch's site is unreachable, so the ordinary build of torch is installed."
	@touch $@

# uv is several times faster, but only pip reads pip's configuration of mirrors and certificates.
.venv/%.stamp: pyproject.toml .venv/torch.stamp
	$(UV_INSTALL) -e ".[$*]" || $(BIN)/pip install -q -e ".[$*]"
	@touch $@
