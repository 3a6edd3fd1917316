PYTHON ?= python3
BIN := .venv/bin
FOLDERS := models streaming simulators services

# With it, every start would compile the source again, which an installed package never does.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo stack test faults lint bench

install: .venv/installed

demo: install
	$(BIN)/modewatch demo

stack: install
	$(BIN)/python deploy/stack.py

# Two of the four workers mostly wait for Kafka. The first line compiles once for all of them.
# A service's refit yields to other processes, so under `nice` the tests cannot starve it.
test: .venv/installed-test
	$(BIN)/python -m tests.preloaded
	nice -n 19 $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

faults: .venv/installed-test
	MODEWATCH_LONG_FAULTS=1 $(BIN)/pytest tests/streaming/sources/kafka
	MODEWATCH_BROKERS=3 $(BIN)/pytest tests/streaming/sources/kafka/test_faults.py

bench: .venv/installed-peers
	$(BIN)/python -m benchmarks $(ONLY)

lint: .venv/installed-dev build/names
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=build/names $(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@echo "Compiling, once ..."
	@state=$$(mktemp -d) && $(BIN)/modewatch learn simulators/demo/queues.csv.gz --state $$state \
		--network simulators/demo/city.net.xml.gz >/dev/null && rm -r $$state
	touch $@

# Not an extra: pip cannot resolve these in one go with the project's own. atspm forgets pytz.
.venv/installed-peers: .venv/installed-dev
	$(BIN)/pip install --quiet --constraint constraints.txt atspm pytz spopt traffic-anomaly
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

# mypy and import-linter look for packages by folder, so show them the installed names.
build/names:
	mkdir -p $@/modewatch
	for folder in $(FOLDERS); do ln -s ../../../$$folder $@/modewatch/; done
