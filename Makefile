BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: run test test-slow test-transformers lint

run: $(INSTALLED)
	@$(BIN)/semsum summarize examples/news.txt

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

test-transformers: $(INSTALLED)
	$(BIN)/python scripts/check_transformers_versions.py $(VERSIONS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	python3 -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]" >&2
	@touch $@
