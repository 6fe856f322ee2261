# Every target installs what it needs into .venv. Needs Python 3.11 or later.
PYTHON ?= python3
BIN = .venv/bin
INSTALL = .venv/installed
EVIDENCE ?= evidence.zip
MATRIX ?= matrix.zip

CONFORM = $(BIN)/hookproof conform --suite formatter --suite gate --shell dash,bash --mode normal,optimized $(ARGS)
PYTEST = PATH="$(CURDIR)/$(BIN):$$PATH" pytest -n auto --dist worksteal
HAS_ENGINE = $(BIN)/python -Ic 'from hookproof.backends.docker.connection import connect; connect()' 2> /dev/null
NO_ENGINE = No Docker engine answers: the cells ran on this machine's own dash and bash, as the bundle records.
TOO_OLD = hookproof needs Python 3.11 or later, and $(PYTHON) is not. Name one: make PYTHON=python3.13

# Without cached bytecode every start of hookproof compiles it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test thorough lint workflows schemas evidence matrix demo bench clean

test: lint
	$(PYTEST) -m "not thorough" $(ARGS)

thorough: .venv/installed-dev
	$(PYTEST) -m thorough $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

workflows: .venv/actionlint
	PATH="$(CURDIR)/$</bin:$$PATH" sh -ec 'actionlint .github/workflows/*.yml; shellcheck .ci/run docker/provide.sh'

schemas: $(INSTALL)
	$(BIN)/python schemas/generate.py

evidence: $(INSTALL)
	@if $(HAS_ENGINE); then $(CONFORM) --containers --evidence "$(EVIDENCE)"; \
	else $(CONFORM) --evidence "$(EVIDENCE)"; code=$$?; [ $$code = 2 ] || echo "$(NO_ENGINE)"; exit $$code; fi
	$(BIN)/hookproof verify "$(EVIDENCE)"

matrix: $(INSTALL)
	$(CONFORM) --python 3.10,3.11,3.12,3.13,3.14,3.15 --containers --evidence "$(MATRIX)"
	$(BIN)/hookproof verify "$(MATRIX)"

demo:
	sh examples/demo.sh

bench: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" python benchmarks/run.py $(ARGS)

clean:
	rm -rf .venv .tox dist

.venv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo "$(TOO_OLD)" >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv && .venv/bin/python -m pip install --quiet uv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml | .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --editable '.[claude]' --group dev
	touch $@

.venv/actionlint: | .venv/bin/uv
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --override-channels --channel conda-forge actionlint shellcheck
